/** An amount as the server returns it, in canonical form: `500m`, `1Gi`. */
export type Quantity = string;

/** An integer, or a string such as a port's name or `25%`. */
export type IntOrString = number | string;

/** Bytes as base64 text: `Buffer.from(bytes).toString('base64')`. */
export type Base64 = string;
