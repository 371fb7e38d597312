import { mkdtempDisposableSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import os, { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { lockFile } from '../../shared/backend/local/runner-lock.ts';
import { claimantIn } from '../../shared/runner/runner-claims.ts';

it('is the same after a restart, and another on a clone of the disk', async () => {
  using directory = mkdtempDisposableSync(join(tmpdir(), 'kubewake-'));
  writeFileSync(lockFile(directory.path), '');
  const hostname = vi.spyOn(os, 'hostname');
  syncBuiltinESMExports();
  onTestFinished(() => {
    hostname.mockRestore();
    syncBuiltinESMExports();
  });
  async function holderOn(host: string) {
    hostname.mockReturnValue(host);
    return (await claimantIn(directory.path, { load: async () => Buffer.from('id') })).holder;
  }

  expect(await holderOn('original')).toBe(await holderOn('original'));
  expect(await holderOn('clone')).not.toBe(await holderOn('original'));
});
