import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/**
 * Runs in a process of its own, and reads the list of live pids, a line for each change. Its input
 * ends when its parent closes it or dies, even by SIGKILL, which no exit handler would see.
 */
const watchdogSource = `
let lines = '';
process.stdin.on('data', (text) => (lines += text)).on('close', () => {
  for (const pid of lines.split('\\n').at(-2)?.match(/\\d+/g) ?? []) {
    try { process.kill(Number(pid), 'SIGKILL'); } catch {}
  }
  require('node:fs').rmSync(process.argv[1], { recursive: true, force: true, maxRetries: 10 });
});`;

/** A loopback port that nothing listens on now. */
export async function freePort(): Promise<number> {
  const listener = createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const { port } = listener.address() as AddressInfo;
  await once(listener.close(), 'close');
  return port;
}

async function waitForExit(child: ChildProcess): Promise<void> {
  child.ref();
  if (child.exitCode === null && child.signalCode === null) await once(child, 'exit');
}

/** Programs with one temporary folder. They neither keep this process alive nor outlive it. */
export class Processes {
  readonly #folder = mkdtempSync(join(tmpdir(), 'kube-apply-server-'));
  readonly #bin: string;
  readonly #running = new Map<string, ChildProcess>();
  // Detached, so that a signal to the test's process group leaves it to clean up.
  readonly #watchdog = spawn(process.execPath, ['-e', watchdogSource, this.#folder], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
    env: { ...process.env, NODE_OPTIONS: '' },
  });

  /** @param bin The folder that holds the programs. */
  constructor(bin: string) {
    this.#bin = bin;
    this.#watchdog.unref();
    // A program may exit after the watchdog has.
    this.#watchdog.stdin.on('error', () => undefined);
  }

  /** The path of a file in the temporary folder. */
  file(name: string): string {
    return join(this.#folder, name);
  }

  /** Rejects if the program cannot be run. */
  async start(program: string, args: readonly string[]): Promise<void> {
    const log = openSync(this.file(`${program}.log`), 'a');
    const child = spawn(join(this.#bin, program), args, { stdio: ['ignore', log, log] });
    closeSync(log);
    if (child.pid !== undefined) this.#track(program, child);
    await once(child, 'spawn');
    child.unref();
  }

  isRunning(program: string): boolean {
    return this.#running.has(program);
  }

  /** The end of what a program has printed. */
  log(program: string): string {
    return readFileSync(this.file(`${program}.log`), 'utf8').slice(-2000);
  }

  async kill(program: string): Promise<void> {
    const child = this.#running.get(program);
    if (child?.kill('SIGKILL')) await waitForExit(child);
  }

  /** Kills every program and removes the folder. */
  async stop(): Promise<void> {
    await Promise.all([...this.#running.keys()].map((program) => this.kill(program)));
    this.#watchdog.stdin.end();
    await waitForExit(this.#watchdog);
  }

  #track(program: string, child: ChildProcess): void {
    const report = (): void => {
      const pids = [...this.#running.values()].map(({ pid }) => pid);
      this.#watchdog.stdin.write(`${pids.join(' ')}\n`);
    };
    this.#running.set(program, child);
    report();
    child.once('exit', () => {
      this.#running.delete(program);
      report();
    });
  }
}
