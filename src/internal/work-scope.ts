import { AsyncLocalStorage } from 'node:async_hooks';
import type { Logger } from './logger.js';

/** One term as leader, as the work under it sees it. */
export interface LeaderTerm {
  /** The scope of its work, apart from any reconcile. */
  readonly scope: WorkScope;
  /** Aborted when the work must finish. */
  readonly stopping: AbortSignal;
  /** Aborted on losing the Lease, when there is no time to finish anything. */
  readonly lost: AbortSignal;
  /** Holds the Lease until some work has settled, which it must do in a bounded time. */
  holdFor(work: Promise<unknown>): void;
  /** Gives up on work that may still be running. While it is, the Lease is left to expire. */
  abandon(work: Promise<unknown>): void;
}

/**
 * The work on whose behalf calls are made, such as one reconcile or one term as leader. It follows
 * the work through its awaits, so it holds for calls that were given no signal too.
 */
export interface WorkScope {
  /** Runs just before each attempt of a write leaves. If it throws, the write is not sent. */
  readonly beforeWrite?: (() => void) | undefined;
  /** The calls never wait behind others for a connection. */
  readonly urgent?: boolean | undefined;
  /** Where code that has no client, such as `extract`, sends its warnings. */
  readonly logger?: Logger | undefined;
  /** The term that the work runs under, if it runs under a Lease. */
  readonly term?: LeaderTerm | undefined;
}

const scopes = /* @__PURE__ */ new AsyncLocalStorage<WorkScope | undefined>();

/** The scope of the code that is running, if it has one. */
export function currentScope(): WorkScope | undefined {
  return scopes.getStore();
}

/** Runs work in a scope, or with `undefined` outside the caller's. */
export function runInScope<Result>(scope: WorkScope | undefined, work: () => Result): Result {
  // Entering a scope turns on Node's promise hooks, which a program without controllers is spared.
  return scope === currentScope() ? work() : scopes.run(scope, work);
}
