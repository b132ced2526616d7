import { isAbsolute, join } from 'node:path';

/**
 * Has Node 22 and later keep the compiled form of the modules that load from here on. Node's own
 * choice of folder is in the shared temporary one, where another user could plant code.
 */
export function cacheCompiledCode(): void {
  const { XDG_CACHE_HOME, LOCALAPPDATA, HOME } = process.env;
  const cache = XDG_CACHE_HOME || LOCALAPPDATA || (HOME && join(HOME, '.cache'));
  if (!cache || !isAbsolute(cache)) return;
  const { enableCompileCache } = process.getBuiltinModule('node:module') as {
    enableCompileCache?: (folder: string) => unknown;
  };
  enableCompileCache?.(join(cache, 'kube-apply', 'compiled'));
}
