import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { encodeBase64 } from '../../../../shared/base/base64.ts';
import {
  contentsOf,
  jsonLines,
  kubewake,
  makeProject,
  projectUnderRbac,
  startKubewake,
} from '../../../support/cli.ts';
import { CLIENT_KEY, kubeconfigOf, OPSGENIE_KEY, OPTIONS } from '../objects.ts';
import { ALL } from './world.ts';

export function commandLineScenarios({ fresh, management }) {
  describe('kubewake run', () => {
    it('does not start without the required options, and names each', async () => {
      const operators = { 'prometheus-meta': { opsgenieBaseUrl: OPTIONS.opsgenieBaseUrl } };
      const { code, stderr } = await kubewake(makeProject({ 'kubewake.yaml': { operators } }), [
        'run',
      ]);
      expect(code).toBe(1);
      for (const name of ['installation', 'customer', 'pipeline', 'provider']) {
        expect(stderr).toContain(name);
      }
      expect(stderr).toMatch(/prometheusBaseDomain.*opsgenieKey/s);
    });

    it('warns once of an idle option, and stores a run that replays but holds no secret', async () => {
      const world = await fresh();
      const options = { ...OPTIONS, opsgenieBaseUrl: world.opsgenie.url, bastions: ['10.0.0.1'] };
      const project = await projectUnderRbac(
        { default: management() },
        { operators: { 'prometheus-meta': options } },
      );
      // With Node's own flags: bcrypt takes ten times as long without the optimising compilers.
      const runner = startKubewake(project, ['run'], { OPSGENIE_KEY }, []);
      await expect.poll(() => world.opsgenie.heartbeats.size).toBe(1);
      const { stdout, stderr } = await runner.stop();
      expect(await world.existing()).toEqual(ALL);
      expect(stdout.match(/bastions has no effect/g)).toHaveLength(1);

      const runs = jsonLines((await kubewake(project, ['runs', '--json'])).stdout);
      const run = runs.find(({ quiet }) => !quiet);
      world.opsgenie.takeCalls();
      expect(await kubewake(project, ['replay', 'run', run.id])).toMatchObject({ code: 0 });
      expect(world.opsgenie.takeCalls()).toEqual([]);

      const recording = (await kubewake(project, ['replay', 'run', run.id, '--export'])).stdout;
      expect(recording).toContain('baz-remote-write-secret');
      const kept = [stdout, stderr, recording, contentsOf(join(project, '.kubewake'))].join();
      const [{ password }] = (await world.yaml('agentSecret'))['prometheus-agent'].remoteWrite;
      const { auth } = await world.data('basicAuth');
      const secrets = [password, auth, OPSGENIE_KEY, CLIENT_KEY, kubeconfigOf()];
      const forms = secrets.flatMap((secret) => [secret, encodeBase64(secret)]);
      expect(forms.filter((form) => kept.includes(form))).toEqual([]);
    });
  });
}
