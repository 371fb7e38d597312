import { Command } from 'commander';
import { holdYoungGeneration } from '../shared/bridge/v8-flags.ts';
import { exit, reportFailure } from './exit.ts';
import { handleOutputErrors } from './terminal.ts';
import { VERSION } from './version.ts';

const program = new Command('kubewake')
  .description('Run Kubernetes operators as event-driven functions.')
  .version(VERSION);

const GROUPS: Record<string, Record<string, () => Promise<Command>>> = {
  'Start:': {
    init: async () => (await import('./commands/init.ts')).initCommand(),
    import: async () => (await import('./commands/import.ts')).importCommand(),
  },
  'Run:': {
    dev: async () => (await import('./commands/dev.ts')).devCommand(),
    run: async () => (await import('./commands/run.ts')).runCommand(),
    bridge: async () => (await import('./commands/bridge.ts')).bridgeCommand(),
  },
  'Set up a cluster:': {
    deploy: async () => (await import('./commands/deploy.ts')).deployCommand(),
    install: async () => (await import('./commands/install.ts')).installCommand(),
    uninstall: async () => (await import('./commands/uninstall.ts')).uninstallCommand(),
    migrate: async () => (await import('./commands/migrate.ts')).migrateCommand(),
    manifests: async () => (await import('./commands/manifests.ts')).manifestsCommand(),
  },
  'Look into:': {
    status: async () => (await import('./commands/status.ts')).statusCommand(),
    doctor: async () => (await import('./commands/doctor.ts')).doctorCommand(),
    events: async () => (await import('./commands/events.ts')).eventsCommand(),
    runs: async () => (await import('./commands/runs.ts')).runsCommand(),
    replay: async () => (await import('./commands/replay.ts')).replayCommand(),
    ui: async () => (await import('./commands/ui.ts')).uiCommand(),
  },
  'Step in:': {
    wake: async () => (await import('./commands/wake.ts')).wakeCommand(),
    emit: async () => (await import('./commands/emit.ts')).emitCommand(),
    pause: async () => (await import('./commands/pause.ts')).pauseCommand(),
    resume: async () => (await import('./commands/pause.ts')).resumeCommand(),
    release: async () => (await import('./commands/release.ts')).releaseCommand(),
    claim: async () => (await import('./commands/claim.ts')).claimCommand(),
  },
};

// Loading is most of a short command's time, so only help and a mistyped name load them all.
const all = Object.entries(GROUPS).flatMap(([heading, group]) =>
  Object.entries(group).map(([name, load]) => ({ heading, name, load })),
);
const named = all.filter(({ name }) => name === process.argv[2]);
if (process.argv[2] === 'run') holdYoungGeneration();
for (const { heading, load } of named.length > 0 ? named : all) {
  program.addCommand((await load()).helpGroup(heading));
}

handleOutputErrors();
await program.parseAsync().catch(reportFailure);
exit();
