import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { devNull, tmpdir } from 'node:os';
import { join } from 'node:path';
import { startChild } from '../../shared/testing/control-plane/child.ts';
import { freePort, LOOPBACK } from '../../shared/testing/control-plane/ports.ts';
import { condaEnvironment } from './conda.ts';

const REGION = 'us-east-1';
const ACCOUNT = '123456789012';

// moto parses the same JSONPath again for every event, which without a cache allows two a second.
// Python's collector would take a fifth of its time.
const LAUNCHER = `
import functools, gc, jsonpath_ng.ext as jsonpath
gc.set_threshold(200_000)
jsonpath.parse = functools.cache(jsonpath.parse)
${readFileSync(join(import.meta.dirname, 'moto-stacks.py'), 'utf8')}
from moto.server import main
main()
`;

export type Moto = Awaited<ReturnType<typeof startMoto>>;

/** What makes an AWS client use this endpoint and dummy keys, and nothing of this machine's. */
export function awsEnvironment(endpoint: string) {
  return {
    AWS_ENDPOINT_URL: endpoint,
    AWS_REGION: REGION,
    AWS_ACCESS_KEY_ID: 'testing',
    AWS_SECRET_ACCESS_KEY: 'testing',
    AWS_SESSION_TOKEN: '',
    AWS_PROFILE: '',
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
    AWS_WEB_IDENTITY_TOKEN_FILE: '',
    AWS_CONTAINER_CREDENTIALS_FULL_URI: '',
    AWS_CONTAINER_CREDENTIALS_RELATIVE_URI: '',
    AWS_EC2_METADATA_DISABLED: 'true',
  };
}

/** An AWS emulator on loopback. It takes some seconds to start, so share one in a test file. */
export async function startMoto() {
  // Every event that matches a rule needs jsonpath-ng, which moto's package leaves out.
  const bin = await condaEnvironment('moto', ['moto=5.1.22', 'jsonpath-ng']);

  for (;;) {
    const port = await freePort();
    const endpoint = `http://${LOOPBACK}:${port}`;
    const scratch = mkdtempSync(join(tmpdir(), 'kubewake-moto-'));
    const program = join(scratch, 'serve');
    writeFileSync(`${program}.py`, LAUNCHER);
    writeFileSync(program, `#!/bin/sh\nexec '${bin}/python' "$0.py" "$@"\n`, { mode: 0o700 });

    const child = startChild(program, { host: LOOPBACK, port }, scratch);
    try {
      await child.waitUntil(async () => (await fetch(`${endpoint}/moto-api/data.json`)).ok);
    } catch (error) {
      await child.stop();
      if (String(error).includes('Address already in use')) continue;
      throw error;
    }
    const env = awsEnvironment(endpoint);
    return { endpoint, env, region: REGION, account: ACCOUNT, stop: child.stop };
  }
}
