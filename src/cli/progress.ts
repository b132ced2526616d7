/** A line on a terminal that each message replaces. Anywhere else it stays silent. */
export interface ProgressLine {
  show(message: string): void;
  clear(): void;
}

export function progressLine(stream: NodeJS.WriteStream): ProgressLine {
  const show = (message: string): void => {
    if (!stream.isTTY) return;
    stream.cursorTo(0);
    stream.clearLine(0);
    // A line that wrapped could not be taken back.
    stream.write(message.slice(0, (stream.columns || 80) - 1));
  };
  return { show, clear: () => show('') };
}
