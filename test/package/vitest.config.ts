import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.js';

// These tests install the package several times over, so `npm test` leaves them out.
export default defineConfig({
  ...base,
  test: {
    ...base.test,
    include: ['test/package/*.check.ts'],
    testTimeout: 240_000,
    hookTimeout: 240_000,
  },
});
