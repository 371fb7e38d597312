import { statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Command, Option } from 'commander';
import { onFirstUse } from '../../shared/base/concurrency.ts';
import { UserError } from '../../shared/base/errors.ts';
import { keepHeapSmall } from '../../shared/bridge/v8-flags.ts';
import {
  ACCEPT_FILE,
  addToAcceptFile,
  readAcceptFile,
} from '../../shared/replay/gate/accept-file.ts';
import type { Example, Report } from '../../shared/replay/gate/report.ts';
import {
  describeChange,
  reportLines,
  reportMarkdown,
} from '../../shared/replay/gate/report-text.ts';
import { type GateOptions, type RecordedRun, runGate } from '../../shared/replay/gate/run-gate.ts';
import { containStrayErrors } from '../../shared/run/stray-errors.ts';
import { type RunFilters, runFilterCommand, selectRuns } from '../arguments/runs.ts';
import { resolveOperator } from '../operators.ts';
import { Progress } from '../output/progress.ts';
import { commandLine, count, printLines, remark, say } from '../output/words.ts';
import { loadProject } from '../project.ts';
import { exportCorpus } from '../replay/export-corpus.ts';
import { operatorUseOf, UnknownOperatorError } from '../replay/recorded-operator.ts';
import { openRecordings, recordedRuns } from '../replay/recorded-runs.ts';
import { jsonLine, plainText, print } from '../terminal.ts';

interface ReplayRunsOptions extends RunFilters {
  from?: string;
  export?: string | true;
  accept?: boolean;
  acceptFile?: string;
  json?: boolean;
  markdown?: boolean;
  full?: boolean;
  ui?: boolean;
}

const CORPUS = join('test', 'corpus');
const EXIT_CODES: Record<Report['verdict'], number> = {
  passed: 0,
  changed: 1,
  empty: 1,
  undecided: 2,
};
const MAX_UNUSED = 5;

export function replayRunsCommand(): Command {
  const option = (flags: string, text: string, ...conflicts: string[]) =>
    new Option(flags, text).conflicts(conflicts);
  return runFilterCommand('runs')
    .description(
      "tell what today's code would do differently in recorded runs; exits 0 only if nothing",
    )
    .addOption(
      option('--from <folder>', 'use this exported folder instead of the state directory', 'stage'),
    )
    .addOption(
      option(
        '--export [folder]',
        `only add a small, varied set of the runs to a folder (default: ${CORPUS})`,
        'accept',
        'acceptFile',
        'json',
        'markdown',
        'ui',
      ),
    )
    .addOption(
      option('--accept', 'add the changes that it finds to the accept file', 'json', 'markdown'),
    )
    .option(
      '--accept-file <file>',
      `the intended changes (default: ${ACCEPT_FILE} beside the configuration)`,
    )
    .addOption(option('--json', 'the whole report, as one object', 'markdown'))
    .option('--markdown', 'the report for a pull request')
    .addOption(
      option('--ui', "then show the report in a browser, with each change's diff", 'accept'),
    )
    .option('--full', 'list every change')
    .action(replayRuns);
}

async function replayRuns(object: string | undefined, options: ReplayRunsOptions): Promise<void> {
  if (object !== undefined && statSync(object, { throwIfNoEntry: false })?.isDirectory()) {
    throw new UserError(`${object} is a folder; to replay the runs in it, pass --from ${object}`);
  }
  using source = await openRecordings(options);
  const runs = recordedRuns(source, await selectRuns(object, options, source.history));
  const nothing = `No recorded run in ${source.place} is selected. Widen the filters; kubewake runs lists what is stored.`;
  if (options.export !== undefined) {
    return await exportRuns(runs, options.export === true ? CORPUS : options.export, nothing);
  }

  const acceptFile = options.acceptFile ?? join(dirname(options.config), ACCEPT_FILE);
  const mustExist = options.acceptFile !== undefined && !options.accept;
  const report = await judge(runs, await readAcceptFile(acceptFile, { mustExist }), options);
  await show(report, options);
  process.exitCode = EXIT_CODES[report.verdict];
  if (report.verdict === 'empty') return remark(nothing);

  const unaccepted = report.changes.filter(({ isAccepted }) => !isAccepted);
  if (options.accept && unaccepted.length > 0) {
    await addToAcceptFile(acceptFile, unaccepted);
    remark(
      `Added ${count(unaccepted.length, 'change')} to ${acceptFile}. Remove any that you did not intend.`,
    );
    if (!report.isCut)
      process.exitCode = EXIT_CODES[report.undecided.length > 0 ? 'undecided' : 'passed'];
  } else if (unaccepted.length > 0) {
    remark(`If these changes are intended, --accept adds them to ${acceptFile}.`);
  }
  for (const entry of report.unused.slice(0, MAX_UNUSED)) {
    remark(`${acceptFile} accepts a change that no run showed: ${describeChange(entry)}`);
  }
  if (options.ui) await showInBrowser(report, options);
}

async function showInBrowser(report: Report, options: ReplayRunsOptions): Promise<void> {
  const { replayReport } = await import('../ui/replay-report.ts');
  const { servePage } = await import('../ui/serve.ts');
  await servePage(options, {
    report: replayReport(report, (example) => `npx ${commandFor(example, options)}`),
    announce: (url) => remark(`The report is at ${url}/#/replay (Ctrl-C stops it)`),
  });
}

async function judge(
  runs: AsyncIterable<RecordedRun>,
  accepted: GateOptions['accepted'],
  options: ReplayRunsOptions,
): Promise<Report> {
  using progress = new Progress();
  const project = onFirstUse(() => loadProject(options));
  containStrayErrors();
  keepHeapSmall();
  // A report shows no stack, and each missing object makes an error.
  if (!process.env.KUBEWAKE_DEBUG) Error.stackTraceLimit = 0;
  return await runGate(runs, {
    accepted,
    isExact: options.accept,
    onProgress: ({ total, changed, undecided }) =>
      progress.update(total, `runs replayed (${changed} changed, ${undecided} undecided)`),
    operatorOf: (setUp) =>
      operatorUseOf(setUp, project).then(resolveOperator, (error: unknown) => {
        if (error instanceof UnknownOperatorError) return error.message;
        throw error;
      }),
  });
}

function show(report: Report, options: ReplayRunsOptions): Promise<void> {
  const { json, markdown, full } = options;
  if (json) return print(jsonLine(report));
  const open = (example: Example): string => commandFor(example, options);
  return printLines(
    (markdown ? reportMarkdown : reportLines)(report, { full, open }).map(plainText),
  );
}

function commandFor({ file, id }: Example, { stage, stateDir }: ReplayRunsOptions): string {
  const store = stage
    ? ['--stage', stage]
    : stateDir === '.kubewake'
      ? []
      : ['--state-dir', stateDir];
  return commandLine(['kubewake', 'replay', 'run', ...(file ? [file] : [id, ...store])]);
}

async function exportRuns(
  runs: AsyncIterable<RecordedRun>,
  folder: string,
  nothing: string,
): Promise<void> {
  if (folder === '') throw new UserError(`name a folder for --export, such as ${CORPUS}`);
  const { seen, added, kept } = await (async () => {
    using progress = new Progress();
    return await exportCorpus(runs, folder, (done) => progress.update(done, 'runs read'));
  })();
  if (seen === 0) throw new UserError(nothing);
  if (added + kept === 0) {
    throw new UserError(
      `none of the ${count(seen, 'run')} is fit for a corpus: each is too large, incomplete, or may hold a secret`,
    );
  }
  await say(
    `Added ${added} of ${count(seen, 'run')} to ${folder}, which now holds ${added + kept}.`,
  );
  if (added > 0)
    remark('They hold objects of your clusters, with secrets masked. Read them before you commit.');
}
