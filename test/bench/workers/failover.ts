// A replica that waits for a Lease, which is then freed, and times its first reconcile.
import { connect, type Middleware, runAsLeader, runController, runOperator } from 'kube-apply';
import { ConfigMap } from 'kube-apply/v1.36/core/v1';
import { readJob, report } from './report.js';

const { access, isWarm } = readJob();
const name = `failover-${process.pid}`;
let wonAt = 0;
let onTry = () => {};
const watchLease: Middleware = async (request, next) => {
  const response = await next(request);
  if (request.target?.resource.kind !== 'Lease') return response;
  if (request.method === 'GET') onTry();
  else wonAt ||= performance.now();
  return response;
};
const leader = await connect({ ...access, fieldManager: 'leader' });
const client = await connect({ ...access, fieldManager: 'standby', middleware: [watchLease] });

const informer = client.informer(ConfigMap);
function reconcile() {
  report({ 'wait ms': performance.now() - wonAt, result: informer.list().length });
  process.exit();
}
const controller = { for: informer, reconcile };

let standby: Promise<void> | undefined;
await runAsLeader(leader, { name }, () => {
  standby = isWarm
    ? runOperator({ client, name, controllers: [controller] })
    : runAsLeader(client, { name }, (signal) => runController({ ...controller, signal }));
  return new Promise<void>((resolve) => (onTry = resolve));
});
await standby;
