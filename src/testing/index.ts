/** @module kube-apply/testing */

export {
  type ApiServer,
  type ApiServerOptions,
  type ServerAccess,
  startApiServer,
} from './api-server/start.js';
export type { IdleOptions } from './controller-idle.js';
export { type FakeCluster, fakeCluster, type FakeClusterOptions } from './fake-cluster.js';
export type { Failure, RequestFilter } from './failures.js';
export type { PolicyRule, ScopedRules } from './rbac.js';
export type { RecordedRequest, RequestVerb } from './route.js';
export type { WatchDelay, WatchHold } from './watch.js';
