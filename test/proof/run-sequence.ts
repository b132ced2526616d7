import assert from 'node:assert/strict';
import { ApiError, extract, OwnershipError, ValidationError } from 'kube-apply';
import type { DynamicResource } from '../../src/schema/resource.js';
import { targetPath } from '../../src/transport/request.js';
import type { ServerAccess } from '../support/api-server.js';
import {
  alwaysCountsGeneration,
  comparable,
  contentOf,
  hasUnreadMetadata,
  outcomeOf,
  ownershipOf,
  unreadable,
} from './comparable.js';
import { expectSame } from './expect-same.js';
import { type ObjectTarget, requestOf } from './requests.js';
import { sequenceOf, type Step } from './steps.js';
import type { Subject } from './subjects.js';
import { type Json, type Reply, type Sent, Twins } from './twins.js';

/** How often each thing happened. */
export type Tally = Record<string, number>;

/** Whose fault a failure is. */
export type Check = 'fake' | 'extract' | 'skip';

export interface Finding {
  check: Check;
  kind: string;
  seed: number;
  report: string;
}

/** One object on both servers, and the writes that are made to it. */
class Sequence {
  readonly log: string[] = [];
  check: Check = 'fake';
  readonly #twins: Twins;
  readonly #target: ObjectTarget;
  readonly #tally: Tally;
  readonly #lastApplied = new Map<string, Step['body']>();
  #real: Json;
  #fake: Json;

  constructor(
    access: ServerAccess,
    { resource }: Subject,
    namespace: string,
    name: string,
    tally: Tally,
  ) {
    this.#twins = new Twins(access, resource);
    this.#target = { resource: resource as DynamicResource, namespace, name };
    this.#tally = tally;
  }

  #count(event: string) {
    this.#tally[event] = (this.#tally[event] ?? 0) + 1;
  }

  /** Applies through the client, which may skip, unless the client would refuse or alter the body. */
  async #applyToReal(step: Step): Promise<Sent> {
    const request = requestOf(this.#target, step, this.#real);
    if (step.subresource === 'scale' || 'stringData' in step.body)
      return this.#twins.toReal(request);
    const { client } = this.#twins;
    const options = { fieldManager: step.manager, force: step.force === true, current: this.#real };
    this.#twins.lastSent = undefined;
    try {
      const args = [this.#target.resource, JSON.parse(request.body!), options] as const;
      await (step.subresource ? client.applyStatus(...args) : client.apply(...args));
    } catch (error) {
      if (error instanceof ValidationError) return this.#twins.toReal(request);
      if (!(error instanceof ApiError)) throw error;
    }
    if (this.#twins.lastSent) return this.#twins.lastSent;
    const sent = await this.#twins.toReal(request);
    this.#count('skipped applies');
    this.#expectNoChange('skip', sent);
    return sent;
  }

  /** @param mayLose Owned paths that may be given up. */
  #expectNoChange(check: Check, { request, reply }: Sent, mayLose: string[] = []) {
    const { status, json } = reply;
    this.check = check;
    assert.equal(status, 200, json.message);
    const content = contentOf(json);
    if (
      alwaysCountsGeneration(JSON.parse(request.body!)) &&
      content.metadata.generation > this.#real.metadata.generation
    ) {
      content.metadata.generation--;
      this.#count(`${check} checks in which only the generation moved`);
    }
    expectSame(content, contentOf(this.#real));
    const [before, after] = [ownershipOf(this.#real), ownershipOf(json)];
    const lost = before.filter((path) => !after.includes(path));
    expectSame(
      {
        lost: lost.filter((path) => !mayLose.includes(path)),
        gained: after.filter((path) => !before.includes(path)),
      },
      { lost: [], gained: [] },
    );
    if (lost.length > 0) this.#count('extractions that gave up a path with no value to read');
    this.check = 'fake';
  }

  async run(given: Step) {
    const writer = `${given.manager}/${given.subresource}`;
    const body = (given.action === 'again' && this.#lastApplied.get(writer)) || given.body;
    const step = { ...given, body };
    const isApply = step.action === 'apply' || step.action === 'again';
    if (isApply) this.#lastApplied.set(writer, body);
    this.log.push(JSON.stringify(step));

    const { reply, time } = await (isApply
      ? this.#applyToReal(step)
      : this.#twins.toReal(requestOf(this.#target, step, this.#real)));
    this.log.push(`  ${reply.status} ${reply.status < 300 ? '' : reply.json.message}`);
    this.#count('steps');
    if (this.#isBeyondTheFake(reply)) return;
    // The first apply to an untracked object reads the clock twice, and a second may end in between.
    const entries: Json[] = this.#real?.metadata.managedFields
      ? []
      : (reply.json.metadata?.managedFields ?? []);
    const earlier = entries
      .filter(({ manager }) => manager === 'before-first-apply')
      .map((entry) => entry.time);
    const fakeReply = await this.#twins.toFake(
      requestOf(this.#target, step, this.#fake),
      ...earlier,
      time,
    );
    if (fakeReply.status !== reply.status) this.log.push(`  fake: ${fakeReply.json.message}`);
    expectSame(outcomeOf(fakeReply), outcomeOf(reply));
    this.#count(reply.status < 300 ? 'writes' : `refusals with ${reply.status}`);
    if (reply.status >= 300) return;

    const get = { method: 'GET', path: targetPath(this.#target), headers: {} } as const;
    const real =
      step.subresource === 'scale' ? (await this.#twins.toReal(get)).reply.json : reply.json;
    const fake = (await this.#twins.toFake(get)).json;
    expectSame(comparable(fake), comparable(real));
    const isNew = (next: Json, last: Json) =>
      next.metadata.resourceVersion !== last?.metadata.resourceVersion;
    const [fakeMoved, realMoved] = [isNew(fake, this.#fake), isNew(real, this.#real)];
    if (
      fakeMoved &&
      !realMoved &&
      isApply &&
      this.#target.resource.custom &&
      hasUnreadMetadata(body)
    ) {
      this.#count('applies of unread metadata that the server did not count as writes');
    } else
      assert.equal(fakeMoved, realMoved, `the server's version ${realMoved ? 'moved' : 'stayed'}`);
    if (!realMoved) this.#count('writes that changed nothing');
    [this.#real, this.#fake] = [real, fake];
  }

  /** The schema does not tell what Go's validation of a built-in kind refuses. */
  #isBeyondTheFake({ status }: Reply): boolean {
    if (status !== 422 || this.#target.resource.custom) return false;
    this.#count("refused by Go's validation, so not sent to the fake");
    return true;
  }

  /** Applying what an applier owns, as a dry run, must change nothing. */
  async checkExtraction(turn: number) {
    const entries: Json[] = this.#real?.metadata.managedFields ?? [];
    const appliers = entries.filter(
      ({ operation, subresource }) => operation === 'Apply' && subresource !== 'scale',
    );
    if (appliers.length === 0) return;
    const { manager, subresource } = appliers[turn % appliers.length];
    this.check = 'extract';
    let body: Step['body'];
    try {
      body = extract(this.#target.resource, this.#real, manager, {
        subresource,
        onWarning() {},
      }).build();
    } catch (error) {
      if (error instanceof OwnershipError)
        return this.#count('extractions refused with an OwnershipError');
      throw error;
    }
    this.log.push(`  extraction for ${manager} ${subresource ?? ''}: ${JSON.stringify(body)}`);
    const request = requestOf(
      this.#target,
      { action: 'apply', manager, subresource, body },
      this.#real,
      '&dryRun=All',
    );
    this.#count('extractions');
    const sent = await this.#twins.toReal(request);
    this.#expectNoChange('extract', sent, unreadable(this.#target.resource, this.#real));
    this.log.pop();
  }

  describe(error: unknown): string {
    return [
      ...this.log,
      `live: ${JSON.stringify(this.#real)}`,
      error instanceof ReferenceError || error instanceof TypeError ? error.stack : String(error),
    ].join('\n');
  }
}

/** Runs the sequence of a seed on both servers. It stops at the first difference between them. */
export async function runSequence(
  access: ServerAccess,
  subject: Subject,
  namespace: string,
  seed: number,
  tally: Tally,
): Promise<Finding[]> {
  const sequence = new Sequence(access, subject, namespace, `seed-${seed}`, tally);
  const findings: Finding[] = [];
  const note = (error: unknown) =>
    void findings.push({
      check: sequence.check,
      kind: subject.resource.kind,
      seed,
      report: sequence.describe(error),
    });
  try {
    for (const [turn, step] of sequenceOf(subject, seed).entries()) {
      await sequence.run(step);
      if (findings.length === 0) await sequence.checkExtraction(turn).catch(note);
      sequence.check = 'fake';
    }
  } catch (error) {
    note(error);
  }
  return findings;
}
