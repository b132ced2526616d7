import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { projectRoot, typeErrors } from './support/emitted.js';

const pages = [
  'README.md',
  'CONTRIBUTING.md',
  'examples/operator/README.md',
  ...readdirSync(join(projectRoot, 'docs'), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
]
  .filter((path) => path.match(process.env.KUBE_APPLY_DOCS ?? ''))
  .map((path) => ({ path, text: readFileSync(join(projectRoot, path), 'utf8') }));

test('every TypeScript example compiles', () => {
  const examples = pages.flatMap(({ path, text }) =>
    [...text.matchAll(/^```(?:ts|typescript)\n([^]*?)^```/gm)].map(
      ([, code], index): [string, string] => [
        `${path.replaceAll('/', '-')}-${index + 1}.ts`,
        `${code}\nexport {};`,
      ],
    ),
  );
  expect(examples).not.toEqual([]);
  expect(typeErrors(examples)).toEqual([]);
});

test('every link to a file of the project leads somewhere', () => {
  const broken = pages.flatMap(({ path, text }) =>
    [...text.matchAll(/\]\((?!\w+:|#)([^)#]+)/g)]
      .map(([, target]) => join(dirname(path), target!))
      .filter((target) => !existsSync(join(projectRoot, target))),
  );
  expect(broken).toEqual([]);
});
