import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';
import { noImportCycles } from './scripts/no-import-cycles.js';

/** The layers of `src`, lowest first. A layer may import only from the rows above it. */
const layers = [
  ['internal'],
  ['network'],
  ['schema'],
  ['fieldpath'],
  ['schema/openapi'],
  ['manifest', 'validate', 'merge'],
  ['builder', 'patch'],
  ['ownership'],
  ['transport'],
  ['client'],
  ['applyset'],
  ['runtime'],
  ['client-node'],
  ['testing'],
  ['cli'],
];

const noGeneratedCode = {
  regex: '/generated/|^kube-apply',
  message: 'The library imports no generated code.',
};

const layerRules = layers.flatMap((row, index) =>
  row.map((layer) => {
    const forbidden = layers
      .slice(index)
      .flat()
      .filter((other) => other !== layer && !other.includes('/'));
    const upward = {
      regex: `^(\\.\\./)+(${[...forbidden, 'generator'].join('|')})/`,
      message: 'Imports point one way; see docs/architecture.md.',
    };
    const patterns = layer === 'cli' ? [noGeneratedCode] : [noGeneratedCode, upward];
    return {
      files: [`src/${layer}/**`],
      rules: { 'no-restricted-imports': ['error', { patterns }] },
    };
  }),
);

export default defineConfig(
  { ignores: ['dist', 'api-reference', '**/generated', '**/fixtures'] },
  js.configs.recommended,
  {
    files: ['src/**', 'generator/**'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { project: './tsconfig.json' } },
    plugins: { local: { rules: { 'no-import-cycles': noImportCycles } } },
    rules: {
      'local/no-import-cycles': 'error',
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      '@typescript-eslint/no-unnecessary-condition': [
        'error',
        { allowConstantLoopConditions: true },
      ],
      // JSON objects are the data here, and their keys come from users.
      '@typescript-eslint/no-dynamic-delete': 'off',
    },
  },
  {
    files: ['test/**/*.ts', 'examples/**/*.ts', 'scripts/**/*.ts', '*.ts'],
    extends: [tseslint.configs.recommended],
  },
  {
    files: ['**/*.ts'],
    rules: { '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }] },
  },
  layerRules,
);
