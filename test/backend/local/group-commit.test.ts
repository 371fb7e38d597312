import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { Database, IN_MEMORY } from '../../../shared/backend/local/database.ts';
import { groupCommit } from '../../../shared/backend/local/group-commit.ts';
import { scratchDirectory } from '../../support/scratch-directory.ts';

function open(file = IN_MEMORY) {
  const database = new Database(file);
  onTestFinished(() => database.close());
  const commit = groupCommit(database);
  const add = (name) => database.run("INSERT INTO checkpoints VALUES (?, x'00')", name);
  const names = () => database.all('SELECT name FROM checkpoints').map(({ name }) => name);
  return { database, commit, add, names, transactions: vi.spyOn(database, 'transaction') };
}

it('commits the writes of one turn together, each seeing those before it', async () => {
  const { commit, add, names, transactions } = open();
  const seen = await Promise.all(['a', 'b'].map((name) => commit(() => add(name) && names())));

  expect(seen).toEqual([['a'], ['a', 'b']]);
  expect(transactions).toHaveBeenCalledTimes(1);
});

it('undoes a write that fails, and keeps the others of its turn', async () => {
  const { commit, add, names } = open();
  const results = await Promise.allSettled([
    commit(() => add('a')),
    commit(() => add('half') && add('a')),
    commit(() => add('b')),
  ]);

  expect(results.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled']);
  expect(names()).toEqual(['a', 'b']);
});

it('waits for a locked database once, and not for each write', async () => {
  const file = join(scratchDirectory(), 'state.db');
  const { database, commit, add, transactions } = open(file);
  const other = new Database(file);
  database.exec('PRAGMA busy_timeout = 0');
  other.exec('BEGIN IMMEDIATE');

  const results = await Promise.allSettled(['a', 'b'].map((name) => commit(() => add(name))));
  expect(results.map(({ reason }) => reason.message)).toEqual(Array(2).fill('database is locked'));
  expect(transactions).toHaveBeenCalledTimes(1);
  other.close();
});

it('holds a patient write beyond its turn, until an urgent one takes it along', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const { commit, add, names, transactions } = open();
  commit(() => add('a'), 'patient');
  await new Promise(setImmediate);
  expect(names()).toEqual([]);

  await commit(() => add('b'), 'urgent');
  expect([names(), transactions.mock.calls.length]).toEqual([['a', 'b'], 1]);
});
