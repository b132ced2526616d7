import { type Resource, splitApiVersion } from '../schema/resource.js';

/** The flags or arguments make no sense together. The program prints the message and exits 2. */
export class UsageError extends Error {
  override readonly name = 'UsageError';
}

/** Names come from files and servers, and must not steer the terminal. */
function printable(text: string): string {
  const escape = (character: string): string =>
    `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return text.replace(/[^\P{Cc}\n\t]/gu, escape);
}

const colours = { red: 31, green: 32, yellow: 33, cyan: 36, bold: 1 };
export type Colour = keyof typeof colours;

/** Node's `hasColors` heeds `NO_COLOR` and `TERM`, but only a terminal has it. */
function isColourful(): boolean {
  const forced = process.env.FORCE_COLOR;
  if (forced !== undefined) return forced !== '0' && forced !== 'false';
  return process.stdout.isTTY && process.stdout.hasColors();
}

/** Whether progress can be drawn and redrawn. */
export function isInteractive(): boolean {
  return process.stderr.isTTY && process.env.TERM !== 'dumb';
}

/** The lines of progress at the foot of the terminal. */
let status: readonly string[] = [];

function eraseStatus(): void {
  if (status.length > 0) process.stderr.write(`\x1b[${status.length}A\x1b[0J`);
}

function drawStatus(): void {
  if (status.length > 0) process.stderr.write(`${status.join('\n')}\n`);
}

/** Replaces the lines of progress, which stay below all other output. Only a terminal gets them. */
export function showStatus(lines: readonly string[]): void {
  if (!isInteractive()) return;
  eraseStatus();
  // A line that wrapped could not be erased.
  const width = (process.stderr.columns || 80) - 1;
  status = lines.map((line) => printable(line.replace(/\s+/g, ' ')).slice(0, width));
  drawStatus();
}

function write(stream: NodeJS.WriteStream, text: string): void {
  eraseStatus();
  stream.write(text);
  drawStatus();
}

/** Writes a line of results to stdout. */
export function print(line: string, colour?: Colour): void {
  const text = printable(line);
  write(
    process.stdout,
    colour && isColourful() ? `\x1b[${colours[colour]}m${text}\x1b[0m\n` : `${text}\n`,
  );
}

/** Writes YAML or JSON to stdout exactly as it is. */
export function printData(text: string): void {
  write(process.stdout, text);
}

/** What writes a value as `-o` asks. */
export async function formatterFor(output: 'yaml' | 'json'): Promise<(value: unknown) => string> {
  return output === 'json'
    ? (await import('../internal/exact-json.js')).formatJson
    : (await import('../manifest/format-yaml.js')).formatYaml;
}

/** Writes a line of progress, or a summary, to stderr. */
export function printNote(line: string): void {
  write(process.stderr, `${printable(line)}\n`);
}

export function printWarning(message: string): void {
  printNote(`warning: ${message}`);
}

/** Makes the program exit 1 when the command has finished. */
export function markFailed(): void {
  process.exitCode = 1;
}

/** Reports a failure on stderr, without a stack, and makes the program exit 1. */
export function printError(error: unknown, subject?: string): void {
  const message = error instanceof Error ? error.message : String(error);
  printNote(`error: ${subject === undefined ? '' : `${subject}: `}${message}`);
  markFailed();
}

/** `1 fault`, `2 faults`. */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** An object as kubectl names it in results: `deployment.apps/web`. */
export function objectLabel(
  { apiVersion, kind }: Pick<Resource, 'apiVersion' | 'kind'>,
  name: string,
): string {
  const { group } = splitApiVersion(apiVersion);
  return `${kind.toLowerCase()}${group ? `.${group}` : ''}/${name}`;
}
