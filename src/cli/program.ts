import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { addApplyCommand, addDeleteCommand } from './apply-command.js';
import { addCompareCommand } from './compare-command.js';
import { addGenerateCommand } from './generate-command.js';
import { normalizeArguments } from './kubectl-arguments.js';
import { addOwnersCommand } from './owners-command.js';
import { printError, UsageError } from './output.js';
import { addPatchCommand } from './patch-command.js';
import { addValidateCommand } from './validate-command.js';

/** Commander would keep the last of `-p A -p B`. A flag that may be repeated collects its values. */
function refuseRepeats(command: Command): void {
  for (const option of command.options.filter(({ required, optional }) => required || optional)) {
    let count = 0;
    command.on(`option:${option.name()}`, () => {
      const collects = typeof command.getOptionValue(option.attributeName()) === 'object';
      if (++count > 1 && !collects) throw new UsageError(`give --${option.name()} only once`);
    });
  }
}

/** Commands only declare their flags here; each imports its work when it runs. */
function createProgram(): Command {
  const manifest = createRequire(import.meta.url)('kube-apply/package.json') as { version: string };
  const program = new Command('kube-apply')
    .description('Generate types for Kubernetes APIs, and validate, apply and patch objects.')
    .version(manifest.version)
    .exitOverride();
  addGenerateCommand(program);
  addCompareCommand(program);
  addValidateCommand(program);
  addApplyCommand(program);
  addDeleteCommand(program);
  addPatchCommand(program);
  addOwnersCommand(program);
  program.commands.forEach(refuseRepeats);
  return program;
}

/** Runs a command line. The exit code is 1 after a finding or a failure, and 2 on wrong usage. */
export async function runProgram(args: readonly string[]): Promise<void> {
  try {
    const program = createProgram();
    await program.parseAsync(normalizeArguments(program, args), { from: 'user' });
  } catch (error) {
    if (error instanceof CommanderError) {
      // Commander has printed its message, or the help or version that was asked for.
      process.exitCode = error.exitCode === 0 ? 0 : 2;
      return;
    }
    printError(error);
    if (error instanceof UsageError) process.exitCode = 2;
  }
}
