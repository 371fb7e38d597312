import { expect, it, vi } from 'vitest';
import { Database, IN_MEMORY } from '../../../shared/backend/local/database.ts';
import { groupCommit } from '../../../shared/backend/local/group-commit.ts';

function open() {
  const database = new Database(IN_MEMORY);
  const commit = groupCommit(database);
  const add = (name) => database.run("INSERT INTO checkpoints VALUES (?, x'00')", name);
  const names = () => database.all('SELECT name FROM checkpoints').map(({ name }) => name);
  return { commit, add, names, transactions: vi.spyOn(database, 'transaction') };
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
