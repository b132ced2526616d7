import { linkedAbort } from '../../internal/abort.js';

/** Lets concurrent callers share one call. Nothing is kept once it settles, not even a failure. */
export class SharedCalls {
  readonly #pending = new Map<string, Promise<unknown>>();

  /** Joins the call with this key, or starts it. A signal releases only its own caller. */
  async share<Result>(
    key: string,
    start: () => Promise<Result>,
    signal: AbortSignal | undefined,
  ): Promise<Result> {
    signal?.throwIfAborted();
    const waiting = linkedAbort(signal);
    return new Promise<Result>((resolve, reject) => {
      waiting.signal.addEventListener('abort', () => reject(waiting.signal.reason as Error));
      const call = this.#pending.get(key) ?? start().finally(() => this.#pending.delete(key));
      this.#pending.set(key, call);
      (call as Promise<Result>).then(resolve, reject);
    }).finally(() => waiting.abort());
  }
}
