/** Something that a client does in the background, which a test may want to wait for. */
export interface Activity {
  /** What it is doing now, or `undefined` if it only waits for a change or for a delay. */
  busyWith(): string | undefined;
  /** The delays that it waits for, which a test may pass. */
  readonly delays?: {
    /** How long until the next one ends; `Infinity` if there is none. */
    nextInMs(): number;
    /** Brings all of them forward. */
    skip(ms: number): void;
    /** Ends those that only slow down a short chain of a reconcile's own writes. */
    hurry(): void;
  };
}

/** Counts some work, such as an `import()`, among a client's activities until it settles. */
export function busyUntil<Result>(
  activities: Set<Activity>,
  what: string,
  work: Promise<Result>,
): Promise<Result> {
  const activity = { busyWith: () => what };
  activities.add(activity);
  return work.finally(() => activities.delete(activity));
}
