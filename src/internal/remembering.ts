const maxTexts = 256;
const maxLength = 320;

/** A test that remembers short texts that passed. Objects repeat their labels, names and settings. */
export function remembering(test: (text: string) => boolean): (text: string) => boolean {
  const passed = new Set<string>();
  return (text) => {
    if (text.length > maxLength) return test(text);
    if (passed.has(text)) return true;
    if (!test(text)) return false;
    if (passed.size >= maxTexts) passed.clear();
    passed.add(text);
    return true;
  };
}
