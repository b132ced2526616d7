import { defineConfig } from 'rolldown';

/**
 * An `import` of a built-in module runs all its lazy getters, which load WebCrypto, file streams and
 * more. `getBuiltinModule` does not.
 */
const lazyBuiltins = {
  name: 'lazy-builtins',
  renderChunk: (code) =>
    code.replace(
      /^import (\{[^}]*\}) from ("node:[^"]+");$/gm,
      (_, names, id) =>
        `const ${names.replaceAll(' as ', ': ')} = process.getBuiltinModule(${id});`,
    ),
};

// Node loads a few bundled files several times faster than the hundreds of modules that tsc writes.
// Users' bundlers get those modules instead, through the `module` condition, and split them freely.
export default defineConfig({
  input: {
    index: './dist/src/index.js',
    codegen: './dist/src/codegen.js',
    pattern: './dist/src/schema/pattern.js',
    cel: './dist/src/validate/cel/index.js',
    'client-node': './dist/src/client-node.js',
    manifest: './dist/src/manifest/index.js',
    testing: './dist/src/testing/index.js',
    generator: './dist/generator/index.js',
    bin: './dist/src/cli/bin.js',
  },
  platform: 'node',
  external: /^[^./#]/,
  // The paths in tsconfig.json lead to the sources.
  tsconfig: false,
  // Without `module`, which gives users' bundles no engine for `#read-pattern`.
  resolve: { conditionNames: ['import', 'node'] },
  plugins: [lazyBuiltins],
  preserveEntrySignatures: 'allow-extension',
  output: {
    // As deep as `dist/src/cli`, so that paths from `import.meta.url` still hold.
    dir: 'dist/node/bundle',
    minifyInternalExports: false,
    comments: false,
    // One chunk for all that each of these entries imports at once. The rest loads on demand.
    codeSplitting: {
      groups: [
        { name: 'core', test: /dist.src.(codegen|schema.resource)\.js$/ },
        { name: 'library', test: /dist.src.index\.js$/ },
      ],
    },
  },
  checks: { ineffectiveDynamicImport: false },
});
