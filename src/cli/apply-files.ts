import { setTimeout as sleep } from 'node:timers/promises';
import { applyWithOutcome, type Outcome } from '../client/apply-manifest.js';
import { diffManifest } from '../client/diff.js';
import { UnknownKindError } from '../client/discovery/kind-resolver.js';
import type { Session } from '../client/session.js';
import { ValidationError } from '../internal/errors.js';
import type { ManifestDocument } from '../manifest/parse-documents.js';
import { readDocuments } from '../manifest/read-documents.js';
import { ApiError, ConflictError } from '../transport/errors.js';
import type { ApplyFlags } from './apply-command.js';
import { planApply, type Step } from './apply-plan.js';
import { isDryRun, withSession } from './cluster-flags.js';
import { formatFinding, placeOf, warnOfRepeatedKeys } from './findings.js';
import { counted, print, printError, printNote, printWarning, UsageError } from './output.js';
import { objectLabel } from './patch-input.js';

/** What became of the documents so far, and when. */
type Outcomes = Map<ManifestDocument | undefined, { outcome: Outcome; time: number }>;

/** For how long after a CRD has changed the server may still go by the old one. */
const crdLagMs = 3000;
const retryPauseMs = 200;

function storesNothing(flags: ApplyFlags): boolean {
  return flags.diff === true || isDryRun(flags);
}

/** Whether an error concerns one object, so that the others are still worth sending. */
function isRefusal(error: unknown): boolean {
  if (error instanceof ApiError) return error.code !== 401;
  return error instanceof ValidationError || error instanceof UnknownKindError;
}

/** Whether an object may have been refused by the schema that the input replaces. */
function isSchemaRefusal(error: unknown): boolean {
  return error instanceof ApiError ? [404, 422, 500].includes(error.code) : isRefusal(error);
}

async function send(session: Session, step: Step, flags: ApplyFlags): Promise<Outcome> {
  if (flags.diff) {
    const { text } = await diffManifest(session, step.object);
    if (text) print(text);
  }
  const options = { force: flags.forceConflicts ?? false, dryRun: storesNothing(flags) };
  return (await applyWithOutcome(session, step.object, options)).outcome;
}

/** Takes one step, and prints what it did. */
async function take(
  session: Session,
  step: Step,
  earlier: Outcomes,
  flags: ApplyFlags,
): Promise<Outcome | undefined> {
  const say = (result: string): void =>
    print(`${objectLabel(step.resource, step.target.name)} ${result}`);
  const dryRun = storesNothing(flags);
  const crd = earlier.get(step.crd);
  // A dry run stores no CRD and no namespace, so the server cannot try what needs them.
  const isNewKind = crd?.outcome === 'created';
  if (dryRun && (isNewKind || earlier.get(step.namespace)?.outcome === 'created')) {
    say(`created (client dry run: its ${isNewKind ? 'CRD' : 'namespace'} is new)`);
    return 'created';
  }
  for (;;) {
    try {
      const outcome = await send(session, step, flags);
      say(dryRun ? `${outcome} (server dry run)` : outcome);
      return outcome;
    } catch (error) {
      if (crd?.outcome !== 'configured' || !isSchemaRefusal(error)) throw error;
      if (dryRun) {
        printWarning(`${placeOf(step.document)}: by the present CRD: ${(error as Error).message}`);
        say('not tried (client dry run: its CRD would change first)');
        return undefined;
      }
      if (Date.now() > crd.time + crdLagMs) throw error;
      await sleep(retryPauseMs);
    }
  }
}

async function takeAll(session: Session, steps: readonly Step[], flags: ApplyFlags): Promise<void> {
  const outcomes: Outcomes = new Map();
  const errors: unknown[] = [];
  let left = steps.length;
  for (const step of steps) {
    left--;
    try {
      const outcome = await take(session, step, outcomes, flags);
      if (outcome) outcomes.set(step.document, { outcome, time: Date.now() });
    } catch (error) {
      errors.push(error);
      printError(error, placeOf(step.document));
      if (!isRefusal(error)) break;
    }
  }
  if (errors.length === 0) return;
  const rest = left > 0 ? `, and ${left} more were not sent` : '';
  const hint = errors.some((error) => error instanceof ConflictError)
    ? '; --force-conflicts takes the fields of other managers'
    : '';
  printNote(`${errors.length} of ${counted(steps.length, 'object')} failed${rest}${hint}`);
}

/** Does the work of `kube-apply apply`. */
export async function applyFiles(flags: ApplyFlags): Promise<void> {
  if (flags.diff && flags.dryRun === 'none') throw new UsageError('--diff is always a dry run');
  const documents = await readDocuments(flags.filename, { recursive: flags.recursive ?? false });
  if (documents.length === 0) throw new Error('the input holds no objects');
  warnOfRepeatedKeys(documents);
  await withSession(flags, async (session) => {
    const { steps, findings } = await planApply(session, documents, flags);
    if (findings.length === 0) return takeAll(session, steps, flags);
    for (const finding of findings) printNote(formatFinding(finding));
    throw new Error(`${counted(findings.length, 'fault')} in the input, so nothing was sent`);
  });
}
