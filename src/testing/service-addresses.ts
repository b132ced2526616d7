import { equalJson, isList, type JsonObject } from '../internal/json.js';
import { isExternallyAccessible } from './defaults.js';
import { objectsIn } from './object-parts.js';

const hasClusterIp = ({ type }: JsonObject): boolean => type !== 'ExternalName';
const isLoadBalancer = ({ type }: JsonObject): boolean => type === 'LoadBalancer';
const hasNodePorts = (spec: JsonObject): boolean =>
  spec.type === 'NodePort' || isLoadBalancer(spec);
const hasHealthCheck = (spec: JsonObject): boolean =>
  isLoadBalancer(spec) && spec.externalTrafficPolicy === 'Local';

/** The fields that only some types of Service have. */
const typeDependentFields = Object.entries({
  clusterIP: hasClusterIp,
  clusterIPs: hasClusterIp,
  ipFamilies: hasClusterIp,
  ipFamilyPolicy: hasClusterIp,
  internalTrafficPolicy: hasClusterIp,
  externalTrafficPolicy: isExternallyAccessible,
  healthCheckNodePort: hasHealthCheck,
  allocateLoadBalancerNodePorts: isLoadBalancer,
  loadBalancerClass: isLoadBalancer,
});

/** Keeps what an update leaves out, and drops what a new type has no use for. */
function carryOver(spec: JsonObject, live: JsonObject): void {
  for (const [name, isNeeded] of typeDependentFields) {
    if (!isNeeded(live)) continue;
    if (!isNeeded(spec)) {
      if (equalJson(spec[name], live[name])) delete spec[name];
    } else if (name !== 'loadBalancerClass') spec[name] ??= live[name];
  }
  if (!hasNodePorts(live)) return;
  const [ports, livePorts] = [objectsIn(spec.ports), objectsIn(live.ports)];
  for (const port of ports) {
    const nodePort = livePorts.find(({ name }) => name === port.name)?.nodePort;
    if (!hasNodePorts(spec)) {
      if (livePorts.some((other) => other.nodePort === port.nodePort)) delete port.nodePort;
    } else if (ports.every((other) => other.nodePort !== nodePort)) port.nodePort ??= nodePort;
  }
}

/** Hands out the cluster IPs and node ports of an IPv4 cluster, in order. */
export class ServiceAddresses {
  #addresses = 0;
  #ports = 0;

  /** Completes the spec of a Service that is written, in place. */
  assign(spec: JsonObject, live: JsonObject | undefined): void {
    if (live) carryOver(spec, live);
    if (!hasClusterIp(spec)) return;
    spec.clusterIP ??= isList(spec.clusterIPs) ? spec.clusterIPs[0] : this.#nextAddress();
    spec.clusterIPs ??= [spec.clusterIP];
    const isBare = spec.clusterIP === 'None' && !spec.selector;
    spec.ipFamilyPolicy ??= isBare ? 'RequireDualStack' : 'SingleStack';
    const isDualStack = isBare && spec.ipFamilyPolicy !== 'SingleStack';
    spec.ipFamilies ??= isDualStack ? ['IPv4', 'IPv6'] : ['IPv4'];
    if (hasHealthCheck(spec)) spec.healthCheckNodePort ??= this.#nextPort();
    if (!hasNodePorts(spec) || spec.allocateLoadBalancerNodePorts === false) return;
    const ports = objectsIn(spec.ports);
    for (const port of ports) {
      // TCP and UDP on one port share a node port.
      const twin = ports.find((other) => other.port === port.port && other.nodePort);
      port.nodePort ??= twin?.nodePort ?? this.#nextPort();
    }
  }

  /** Like the server, it leaves the low end of each range to those who choose their own. */
  #nextAddress(): string {
    const number = 257 + this.#addresses++;
    return `10.${number >> 16}.${(number >> 8) & 255}.${number & 255}`;
  }

  #nextPort(): number {
    return 30_086 + (this.#ports++ % 2682);
  }
}
