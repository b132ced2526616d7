/** @module kube-apply/cel */

import type { CelEvaluator } from '../verdict.js';
import { evaluateRules } from './rules.js';

/**
 * Lets `validate` evaluate a custom resource's `x-kubernetes-validations`.
 *
 * @example
 * ```ts
 * validate(HTTPRoute, route, { cel, previous: stored });
 * ```
 */
export const cel: CelEvaluator = { evaluate: evaluateRules };
