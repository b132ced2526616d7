export { redactorFor, redactStatus } from '../internal/redact.js';
