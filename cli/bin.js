#!/usr/bin/env node
// Plain JavaScript, so that a Node which is too old gets this far and can be told so.
const [major, minor] = process.versions.node.split('.').map(Number);
if (major < 24 || (major === 24 && minor < 4)) {
  console.error(
    `kubewake needs Node 24.4 or later, and this is ${process.versions.node}.\n` +
      'Install a newer Node, or run: npm exec --package=node@24 -- kubewake ...',
  );
  process.exit(1);
}

// A checkout runs its sources. The package has none, as Node strips no types under node_modules.
const isCheckout = process.getBuiltinModule('fs').existsSync(`${import.meta.dirname}/main.ts`);
// Not awaited: that is a syntax error on Node 12, which would hide the message above.
void import(isCheckout ? './main.ts' : '../dist/cli/main.js');
