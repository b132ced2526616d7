import { cpuMs, readJob, report, reportRate } from './report.js';

const { library, object } = readJob();

/** Each gives a function that prepares a value and returns the check of it. */
const validators: Record<string, () => Promise<(value: typeof object) => () => boolean>> = {
  async 'kube-apply'() {
    const { validate } = await import('kube-apply');
    const { Deployment } = await import('kube-apply/v1.34/apps/v1');
    return (value) => () => validate(Deployment, value, { as: 'full' }).length === 0;
  },
  async 'kubernetes-models'() {
    const { Deployment } = await import('kubernetes-models/apps/v1/Deployment');
    return (value) => {
      const model = new Deployment(value);
      return () => {
        try {
          model.validate();
          return true;
        } catch {
          return false;
        }
      };
    };
  },
};

const beforeImport = cpuMs();
const prepare = await validators[library]!();
const check = prepare(object);
const beforeUse = cpuMs();
const valid = check();
report({ 'first use, ms': cpuMs() - beforeUse, 'with the import, ms': cpuMs() - beforeImport });
reportRate(check);
report({ result: [valid, prepare({ ...object, spec: { ...object.spec, replicas: 'many' } })()] });
