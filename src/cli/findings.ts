export { type Identity, identityOf } from './kind-lookup.js';
