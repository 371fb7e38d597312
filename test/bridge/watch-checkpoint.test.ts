import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { readBridgeReport } from '../../shared/bridge/health.ts';
import {
  decodePosition,
  encodePosition,
  restAfterSaving,
} from '../../shared/bridge/watch-checkpoint.ts';

const watch = { id: 'default/pods', metadataOnly: false };

function positionOf(count) {
  const entry = { resourceVersion: '7', labels: '{"a":"b"}', owners: '', hashes: 'x' };
  const entries = Array.from({ length: count }, (_, n) => [`ns/${n}`, { ...entry, uid: `u${n}` }]);
  return { clusterUid: 'c', resourceVersion: '9', index: new Map(entries) };
}

it.each([0, 1, 600])('reads back a position of %i objects', (count) => {
  const position = positionOf(count);
  expect(decodePosition(watch, encodePosition(watch, position))).toEqual(position);
});

it('takes no truncated checkpoint for a whole one', () => {
  const bytes = encodePosition(watch, positionOf(3));
  for (let length = 0; length < bytes.length; length++) {
    expect(() => decodePosition(watch, bytes.subarray(0, length))).toThrow('is corrupt');
  }
});

it('says so when the report is of a newer version', async () => {
  const checkpoints = { load: async () => gzipSync('{"version":2}\n') };
  await expect(readBridgeReport(checkpoints)).rejects.toThrow('written by a newer Kubewake');
});

it.for([
  [100, 5_000],
  [10_000, 20_000],
  [100_000, 30_000],
])('rests after saving two indexes of %i objects for %i ms', ([size, restMs]) => {
  const watcher = { position: { index: { size } } };
  expect(restAfterSaving([watcher, watcher], 5_000)).toBe(restMs);
});
