import { Command, Option } from 'commander';
import { expect, it } from 'vitest';
import {
  addClusterFlags,
  connectOptionsFrom,
  dryRunOption,
  parseDuration,
} from '../../src/cli/cluster-flags.js';
import { normalizeArguments } from '../../src/cli/kubectl-arguments.js';

function parse(line: string) {
  const program = new Command().exitOverride().configureOutput({ writeErr: () => undefined });
  const command = program
    .command('apply')
    .argument('[words...]')
    .option('-f, --filename <file>')
    .option('-R, --recursive')
    .option('--force-conflicts')
    .option('--no-validate')
    .addOption(dryRunOption('it'))
    .addOption(new Option('--server-side').hideHelp());
  addClusterFlags(command).action(() => undefined);
  program.parse(normalizeArguments(program, line.split(' ')), { from: 'user' });
  const { validate, ...flags } = command.opts();
  return {
    ...flags,
    ...(!validate && { validate }),
    ...(command.args.length > 0 && { words: command.args }),
  };
}

it.each([
  ['apply -n=default', { namespace: 'default' }],
  ['apply -ndefault', { namespace: 'default' }],
  ['apply -f=a=b', { filename: 'a=b' }],
  ['apply -Rf=x', { recursive: true, filename: 'x' }],
  ['apply -Rf -', { recursive: true, filename: '-' }],
  ['apply -f -n=x', { filename: '-n=x' }],
  [
    'apply -R=true --server-side=true --force-conflicts=T',
    { recursive: true, serverSide: true, forceConflicts: true },
  ],
  ['apply --force-conflicts --force-conflicts=false -R=0', {}],
  ['apply --validate=false', { validate: false }],
  ['apply --validate=false --validate=true', {}],
  ['apply --dry-run deploy/web', { dryRun: true, words: ['deploy/web'] }],
  ['apply --dry-run server deploy/web', { dryRun: 'server', words: ['deploy/web'] }],
  ['apply --dry-run -- -n=x', { dryRun: true, words: ['-n=x'] }],
  ['-n apply --context=c apply x', { namespace: 'apply', context: 'c', words: ['x'] }],
])('reads %s as kubectl does', (line, flags) => expect(parse(line)).toEqual(flags));

it.each([
  ['apply --force-conflicts=no', '--force-conflicts takes true or false'],
  ['apply --server-side=false', 'cannot be turned off'],
  ['apply --unknown=true', 'unknown option'],
  ['apply --dry-run client', 'Allowed choices'],
  ['apply -n', 'argument missing'],
  ['apply --request-timeout=5x', 'Expected a duration'],
])('refuses %s', (line, message) => expect(() => parse(line)).toThrow(message));

it('reads durations, and a request timeout of 0 as none', () => {
  expect(['5', '1m30s', '1.5h', '250ms'].map(parseDuration)).toEqual([
    5000, 90_000, 5_400_000, 250,
  ]);
  expect(connectOptionsFrom(parse('apply --request-timeout=0s') as object).timeoutMs).toBe(
    Infinity,
  );
});
