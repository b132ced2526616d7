import { PassThrough } from 'node:stream';
import { ApiError } from '../transport/errors.js';
import { formatBody } from '../transport/rest-client.js';
import { atVersion, type ClusterState } from './cluster-state.js';
import { selectObjects } from './read.js';
import type { Route } from './route.js';
import { selectionOf } from './selectors.js';
import { badRequest, statusBody } from './status.js';
import { type AnyObject, type Change, withMetadata } from './store.js';

/** Opens a watch: a stream of JSON lines that runs until its timeout, or until it is ended. */
export function openWatch(state: ClusterState, route: Route): PassThrough {
  const { resourceVersion = '', timeoutSeconds } = route.query;
  if (!/^\d*$/.test(resourceVersion)) {
    throw badRequest(`invalid resource version: ${JSON.stringify(resourceVersion)}`);
  }
  const since = Number(resourceVersion);
  const collection = state.store.collection(route.resource);
  const isSelected = selectionOf(route);
  const stream = new PassThrough({ encoding: 'utf8' });

  const send = (type: string, object: object): void => {
    if (stream.writable) stream.write(`${formatBody({ type, object })}\n`);
  };
  const selected = (stored: AnyObject | undefined): AnyObject | undefined => {
    const object = stored && atVersion(route.resource, stored);
    return object && isSelected(object) ? object : undefined;
  };
  // An object that enters or leaves the selection is added or deleted, as far as the watch knows.
  const report = (change: Change): void => {
    if (change.revision <= since) return;
    const [before, after] = [selected(change.before), selected(change.after)];
    if (after) send(before ? 'MODIFIED' : 'ADDED', after);
    else if (before) {
      send('DELETED', withMetadata(before, { resourceVersion: String(change.revision) }));
    }
  };

  try {
    if (since > 0) collection.changesSince(since).forEach(report);
    else for (const object of selectObjects(state, route)) send('ADDED', object);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    // The server has already answered 200 by the time it finds the version too old.
    send('ERROR', statusBody(error));
    return stream.end();
  }

  collection.listeners.add(report);
  const timeoutMs = Number(timeoutSeconds) * 1000;
  const timer = timeoutMs > 0 ? setTimeout(() => stream.end(), timeoutMs) : undefined;
  return stream.once('close', () => {
    collection.listeners.delete(report);
    clearTimeout(timer);
  });
}
