import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { projectRoot, typeErrors } from './support/emitted.js';

const pages = [
  'README.md',
  'CONTRIBUTING.md',
  'CHANGELOG.md',
  'examples/operator/README.md',
  'test/fixtures/docs-0.1.0.md',
  ...readdirSync(join(projectRoot, 'docs'), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
]
  .filter((path) => path.match(process.env.KUBE_APPLY_DOCS ?? ''))
  .map((path) => ({ path, text: readFileSync(join(projectRoot, path), 'utf8') }));

test('every TypeScript example compiles, those of 0.1.0 too', () => {
  // The tutorial's files import each other, and the package tests run them.
  const examples = pages
    .filter(({ path }) => path !== 'docs/tutorial.md')
    .flatMap(({ path, text }) =>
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

/** The anchors that code hosts give a page's headings. */
function anchorsIn(path: string): string[] {
  const headings = readFileSync(path, 'utf8').matchAll(/^#+ (.*)/gm);
  return [...headings].map(([, title]) =>
    title!
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

test('every link to a file or a heading of the project leads somewhere', () => {
  const broken = pages.flatMap(({ path, text }) =>
    [...text.replace(/^```[^]*?^```/gm, '').matchAll(/\]\((?!\w+:)([^)#]*)(?:#([^)]*))?\)/g)]
      .filter(([, target, anchor]) => {
        const file = join(projectRoot, target ? join(dirname(path), target) : path);
        return !existsSync(file) || (anchor && !anchorsIn(file).includes(anchor));
      })
      .map(([link]) => `${path}: ${link}`),
  );
  expect(broken).toEqual([]);
});
