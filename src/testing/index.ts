export { type FakeCluster, fakeCluster, type FakeClusterOptions } from './fake-cluster.js';
export type { Failure, RequestFilter } from './failures.js';
export type { RecordedRequest, RequestVerb } from './route.js';
