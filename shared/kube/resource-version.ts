/** False unless both are numbers, as they are wherever etcd stores the kind. */
export function isLater(resourceVersion: string, than: string): boolean {
  if (!/^\d+$/.test(resourceVersion) || !/^\d+$/.test(than)) return false;
  return BigInt(resourceVersion) > BigInt(than);
}
