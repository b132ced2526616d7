#!/usr/bin/env node
import { cacheCompiledCode } from './compile-cache.js';
import { runProgram } from './program.js';

// A reader such as `head` may leave early. The command still finishes, so that an apply is never
// cut in half and the exit code is the true one.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

cacheCompiledCode();
await runProgram(process.argv.slice(2));
