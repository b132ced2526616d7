import { ValidationError } from '../../validate/validation-error.js';

/** The longest delay that a Node timer takes, 24 days; a longer one would fire at once. */
const maxTimerMs = 2 ** 31 - 1;

/** `setTimeout` for a delay that users choose, which may be `Infinity`. */
export function startTimer(delayMs: number, fire: () => void): NodeJS.Timeout {
  return setTimeout(fire, Math.min(delayMs, maxTimerMs));
}

/** Waits for a time, or until the signal aborts. It never rejects. */
export function pause(delayMs: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      signal.removeEventListener('abort', end);
      resolve();
    };
    const timer = startTimer(signal.aborted ? 0 : delayMs, end);
    signal.addEventListener('abort', end);
  });
}

/** Throws a `ValidationError` unless each option that is given is a number above 0. */
export function checkPositive(options: Readonly<Record<string, unknown>>): void {
  const issues = Object.entries(options)
    .filter(([, value]) => value !== undefined && !(typeof value === 'number' && value > 0))
    .map(([path]) => ({ path, message: 'must be a number above 0' }));
  if (issues.length > 0) throw new ValidationError('options', issues);
}
