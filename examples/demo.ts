// Two managers share one StatefulSet on an in-memory cluster. Run it with `npm start`.
import { ConflictError, owners } from 'kube-apply';
import { fakeCluster } from 'kube-apply/testing';
import { ApplyStatefulSet, StatefulSet } from 'kube-apply/v1.36/apps/v1';
import { ApplyContainer } from 'kube-apply/v1.36/core/v1';

const cluster = fakeCluster([StatefulSet]);
const operator = cluster.client({ fieldManager: 'db-operator' });
const autoscaler = cluster.client({ fieldManager: 'autoscaler' });

console.log('1. db-operator creates the StatefulSet prod/db, and leaves its size to others.');
await operator.apply(
  ApplyStatefulSet('db', 'prod').withSpec((spec) =>
    spec
      .withServiceName('db')
      .withSelector({ matchLabels: { app: 'db' } })
      .withTemplate((pod) =>
        pod
          .withLabels({ app: 'db' })
          .withSpec((p) => p.withContainers(ApplyContainer('db').withImage('postgres:18'))),
      ),
  ),
);

console.log('\n2. autoscaler wants 5 replicas. A whole-object type makes it send more than that:');
const padded = { replicas: 5, selector: {}, serviceName: '', template: {} };
console.log(`   spec: ${JSON.stringify(padded)}`);
try {
  await autoscaler.apply(ApplyStatefulSet('db', 'prod').withSpec(padded));
} catch (error) {
  if (!(error instanceof ConflictError)) throw error;
  for (const { manager, path } of error.conflicts) {
    console.log(`   ${error.code} ${error.reason}: ${path} is owned by ${manager}`);
  }
}

console.log('\n3. With an apply configuration it sends only what it sets:');
const live = await autoscaler.apply(ApplyStatefulSet('db', 'prod').withSpec({ replicas: 5 }));
console.log(`   ${JSON.stringify(cluster.requests.at(-1)?.body)}`);
console.log(`   Applied: spec.replicas is ${live.spec?.replicas}.`);

console.log('\n4. Who owns what:');
for (const field of owners(StatefulSet, live)) {
  const managers = field.owners.map(({ manager }) => manager).join(', ');
  console.log(`   ${managers.padEnd(12)} ${field.path}`);
}
