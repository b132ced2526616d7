import { connect, runOperator } from 'kube-apply';
import { cacheController } from './operator.js';

const client = await connect({ fieldManager: 'cache-operator' });
await runOperator({
  client,
  name: 'cache-operator',
  port: Number(process.env.PORT ?? 8080),
  host: process.env.LISTEN_ADDRESS,
  controllers: [cacheController(client)],
});
