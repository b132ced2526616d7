import { formatWithOptions } from 'node:util';

/** What goes with a message. An error is under `err`, where pino looks for it. */
export type LogFields = Readonly<Record<string, unknown>>;

type LogLevel = 'debug' | 'info' | 'warn' | 'error';

/** Takes everything that the library prints. `console` and a pino logger both fit. */
export type Logger = Readonly<Record<LogLevel, (fields: LogFields, message: string) => void>>;

/** A logger that adds fields of its own to each message, so that giving more is optional. */
export type ContextLogger = Readonly<
  Record<LogLevel, { (message: string): void; (fields: LogFields, message: string): void }>
>;

function printer(prefix: string): Logger[LogLevel] {
  return ({ err, ...fields }, message) => {
    const pairs = Object.entries(fields).map(
      ([name, value]) => ` ${name}=${formatWithOptions({ breakLength: Infinity }, '%O', value)}`,
    );
    const stack = err instanceof Error && err.stack ? `\n${err.stack}` : '';
    console.error('%s', prefix + message + pairs.join('') + stack);
  };
}

/** The default logger. It writes to stderr, with stacks, and drops debug messages. */
export const stderrLogger: Logger = {
  debug: () => undefined,
  info: /* @__PURE__ */ printer(''),
  warn: /* @__PURE__ */ printer('Warning: '),
  error: /* @__PURE__ */ printer('Error: '),
};

/** A logger that adds fields to each message. It never throws, even if the user's logger does. */
export function withFields(logger: Logger, context: LogFields = {}): ContextLogger {
  const at = (level: LogLevel) => (first: LogFields | string, second?: string) => {
    const [fields, message = ''] = typeof first === 'string' ? [{}, first] : [first, second];
    try {
      logger[level]({ ...context, ...fields }, message);
    } catch {
      stderrLogger[level]({ ...context, ...fields }, message);
    }
  };
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}
