import { expect, it, onTestFinished, vi } from 'vitest';
import { openLocalBackend } from '../../shared/backend/local/local-backend.ts';
import { silentLogger } from '../../shared/base/log.ts';
import { followUpOf } from '../../shared/handler/wake-up.ts';
import { liveWorlds } from '../../shared/run/world/live-world.ts';
import { Poller } from '../../shared/runner/poller.ts';
import { inDefault, installedWidget } from '../support/widget.ts';

it('fires a timer on time that is due just after another, whose run queues nothing', async () => {
  vi.useFakeTimers();
  const backend = openLocalBackend({ clock: Date });
  const request = async () => ({ status: 404, body: { kind: 'Status', details: { name: 'a' } } });
  const began = [];
  const start = Date.now();
  const poller = new Poller(installedWidget({}), backend.queues, {
    backend,
    clock: Date,
    log: silentLogger,
    openWorld: liveWorlds(() => ({ request }), Date),
    onStart: () => began.push(Date.now() - start),
  });
  onTestFinished(async () => {
    await poller.stop();
    backend.close();
    vi.useRealTimers();
  });

  const timer = (name, ms) =>
    followUpOf({ key: inDefault(name), cause: { reason: 'requeue' } }, start + ms);
  await backend.queues.send('widget', [timer('a', 100), timer('b', 200)]);
  await vi.advanceTimersByTimeAsync(250);

  expect(began).toEqual([expect.closeTo(100, -1), expect.closeTo(200, -1)]);
});
