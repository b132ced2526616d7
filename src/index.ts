export * from './exports/client.js';
export * from './exports/controller.js';
export * from './exports/validate.js';
export * from './exports/ownership.js';
export * from './exports/patch.js';
export * from './exports/builder.js';
