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

/** Writes a line of results to stdout. */
export function print(line: string): void {
  process.stdout.write(`${printable(line)}\n`);
}

/** Writes YAML or JSON to stdout exactly as it is. */
export function printData(text: string): void {
  process.stdout.write(text);
}

/** Writes a line of progress, or a summary, to stderr. */
export function printNote(line: string): void {
  process.stderr.write(`${printable(line)}\n`);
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
