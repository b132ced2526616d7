export { http } from '../network/node-http.js';
