import { randomUUID } from 'node:crypto';

/**
 * Indented JSON with a final line break, in which bigints keep all their digits. Their marker is
 * random so that no string can be taken for one.
 */
export function formatJson(value: unknown): string {
  const marker = randomUUID();
  const mark = (_: string, entry: unknown): unknown =>
    typeof entry === 'bigint' ? marker + String(entry) : entry;
  return `${JSON.stringify(value, mark, 2).replace(new RegExp(`"${marker}(-?\\d+)"`, 'g'), '$1')}\n`;
}
