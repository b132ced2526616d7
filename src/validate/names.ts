import { remembering } from '../internal/remembering.js';

/** A rule for the text of a string. */
export interface Format {
  readonly expected: string;
  readonly test: (text: string) => boolean;
  readonly hint?: string;
  /** A wrong value is often a credential that was not encoded, so it is never shown. */
  readonly secret?: boolean;
}

const label = /^[a-z\d](?:[-a-z\d]*[a-z\d])?$/;
const subdomain = /^[a-z\d](?:[-a-z\d]*[a-z\d])?(?:\.[a-z\d](?:[-a-z\d]*[a-z\d])?)*$/;
const word = /^[A-Za-z\d](?:[-\w.]{0,61}[A-Za-z\d])?$/;

export const dnsLabel: Format = {
  expected: 'a DNS label (up to 63 of a-z, 0-9 and "-", with a letter or digit at each end)',
  test: /* @__PURE__ */ remembering((text) => text.length <= 63 && label.test(text)),
};

export const dns1035Label: Format = {
  expected:
    'a DNS label that starts with a letter (up to 63 of a-z, 0-9 and "-", not ending in "-")',
  test: (text) => dnsLabel.test(text) && !/^\d/.test(text),
};

export const dnsSubdomain: Format = {
  expected:
    'a DNS subdomain (up to 253 of a-z, 0-9, "-" and ".", with a letter or digit at each end of each part)',
  test: /* @__PURE__ */ remembering((text) => text.length <= 253 && subdomain.test(text)),
};

/** The least that the server asks of any name, since it stands in URLs. */
export const pathSegment: Format = {
  expected: 'a name without "/" or "%", other than "." and ".."',
  test: (text) => !/^\.\.?$|[/%]/.test(text),
};

export const labelValue: Format = {
  expected:
    'a label value (up to 63 letters, digits, "-", "_" and ".", with a letter or digit at each end)',
  test: /* @__PURE__ */ remembering((text) => text === '' || word.test(text)),
};

/** The key of a label or an annotation, or a finalizer. */
export const qualifiedName: Format = {
  expected:
    'a name such as "app" or "example.com/app" (after the domain, up to 63 letters, digits, "-", "_" and ".", with a letter or digit at each end)',
  test: /* @__PURE__ */ remembering((text) => {
    const slash = text.indexOf('/');
    if (slash < 0) return word.test(text);
    return dnsSubdomain.test(text.slice(0, slash)) && word.test(text.slice(slash + 1));
  }),
};

/** The key of a ConfigMap or a Secret, which may become a file's name. */
export const dataKey: Format = {
  expected:
    'a key of up to 253 letters, digits, "-", "_" and ".", other than "." and not starting with ".."',
  test: (text) => /^[-\w.]{1,253}$/.test(text) && text !== '.' && !text.startsWith('..'),
};

export const portName: Format = {
  expected: 'a port name (up to 15 of a-z, 0-9 and single inner "-", with at least one letter)',
  test: /* @__PURE__ */ remembering(
    (text) => text.length <= 15 && /^(?=.*[a-z])[a-z\d]+(?:-[a-z\d]+)*$/.test(text),
  ),
};

/** A rule for the start of a name. Like the server, it masks a last dash and the byte before. */
export function asPrefix({ expected, test }: Format): Format {
  return {
    expected: `the start of ${expected}`,
    test: (text) => test(/[\0-\x7f]-$/.test(text) ? `${text.slice(0, -2)}a` : text),
  };
}

/** A name such as the server makes from `generateName`. */
export function generatedName(prefix: string): string {
  return `${prefix.slice(0, 58)}xxxxx`;
}
