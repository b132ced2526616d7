import type { Client } from 'kube-apply';
import { StatefulSet } from 'kube-apply/v1.34/apps/v1';
import { ApplyConfigMap, ConfigMap, Service } from 'kube-apply/v1.34/core/v1';

const childOf = (name: string) => ({ name: `${name}-cache` });

/** The users, the autoscaler and the garbage collector around a fixed number of Caches. */
export class Caches {
  readonly #client: Client;
  readonly #names: string[] = [];
  #serial = 0;
  #turn = 0;

  constructor(client: Client) {
    this.#client = client;
  }

  async growTo(count: number): Promise<void> {
    while (this.#names.length < count) await this.#add();
  }

  /** One change, to the Cache that has waited longest. */
  async churn(): Promise<void> {
    const name = this.#names.shift()!;
    const turn = this.#turn++;
    if (turn % 5 === 0) return this.#replace(name);
    if (turn % 5 === 1) {
      const options = { fieldManager: 'autoscaler', force: true };
      await this.#client.applyScale(StatefulSet, childOf(name), 2 + (turn % 7), options);
    } else if (turn % 5 === 2) await this.#client.delete(Service, childOf(name));
    else await this.#resize(name);
    this.#names.push(name);
  }

  /** How many Caches are not yet as they should be, going by the server alone. */
  async countUnsettled(): Promise<number> {
    const byName = <Item extends { metadata: { name: string } }>({ items }: { items: Item[] }) =>
      new Map(items.map((item) => [item.metadata.name, item]));
    const configMaps = byName(await this.#client.list(ConfigMap));
    const services = byName(await this.#client.list(Service));
    const servers = byName(await this.#client.list(StatefulSet));
    return this.#names.filter((name) => {
      const { data, metadata } = configMaps.get(name)!;
      const child = childOf(name).name;
      const memory = `${data?.memoryMb}Mi`;
      return !(
        services.has(child) &&
        configMaps.get(child)?.data?.['valkey.conf'] === `maxmemory ${memory}` &&
        metadata.annotations?.status ===
          `${servers.get(child)?.spec?.replicas} servers of ${memory}`
      );
    }).length;
  }

  async #add(): Promise<void> {
    const name = `cache-${this.#serial++}`;
    await this.#resize(name);
    this.#names.push(name);
  }

  async #resize(name: string): Promise<void> {
    const memoryMb = String(64 + this.#serial + this.#turn);
    await this.#client.apply(
      ApplyConfigMap(name).withLabels({ role: 'cache' }).withData({ memoryMb }),
    );
  }

  /** The successor has a new name, so that anything kept for each name shows up as growth. */
  async #replace(name: string): Promise<void> {
    await this.#client.delete(ConfigMap, { name });
    await this.#client.waitFor(ConfigMap, { name }, 'deleted');
    for (const kind of [ConfigMap, Service, StatefulSet])
      await this.#client.delete(kind, childOf(name));
    await this.#add();
  }
}
