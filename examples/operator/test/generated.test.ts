import { fileURLToPath } from 'node:url';
import { generate } from 'kube-apply/generator';
import { expect, test } from 'vitest';

const local = (path: string) => fileURLToPath(new URL(path, import.meta.url));

test('the generated types match the CRD', async () => {
  const sources = [local('../deploy/crd.yaml'), local('../optional')];
  const { changes, kinds } = await generate({
    sources,
    out: local('../src/generated'),
    check: true,
  });
  expect({ changes, kinds }).toEqual({ changes: [], kinds: 2 });
});
