// Expressions with their outcomes, which the tests check both here and on a real server.

const text = { type: 'string', maxLength: 40 };
const integer = { type: 'integer' };
const list = (items: object, more?: object) => ({ type: 'array', maxItems: 5, items, ...more });
const set = (items: object) => list(items, { 'x-kubernetes-list-type': 'set' });
const item = { type: 'object', required: ['k'], properties: { k: text, v: integer } };
const keyed = list(item, { 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['k'] });
const open = {
  type: 'object',
  properties: { n: integer },
  'x-kubernetes-preserve-unknown-fields': true,
};

const embedded = {
  type: 'object',
  'x-kubernetes-embedded-resource': true,
  'x-kubernetes-preserve-unknown-fields': true,
};
const pod = (metadata?: object) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'p', ...metadata },
});

/** The fields of `self`: each one's schema and value. */
export const fields: Record<string, [schema: object, value?: unknown]> = {
  zero: [integer, 0],
  two: [integer, 2],
  whole: [{ type: 'number' }, 2],
  half: [{ type: 'number' }, 0.5],
  word: [text, 'tacocat'],
  emoji: [text, 'a😀é😀'],
  absent: [text],
  nothing: [{ ...text, nullable: true }, null],
  pruned: [text, null],
  defaulted: [{ ...integer, default: 7 }],
  nested: [{ type: 'object', default: {}, properties: { a: { ...text, default: 'x' }, b: text } }],
  port: [{ 'x-kubernetes-int-or-string': true }, 80],
  share: [{ 'x-kubernetes-int-or-string': true, maxLength: 9 }, '50%'],
  when: [{ ...text, format: 'date-time' }, '2024-02-29T23:30:15.123456789-01:00'],
  day: [{ ...text, format: 'date' }, '2024-02-29'],
  wait: [{ ...text, format: 'duration' }, '1h30m'],
  days: [{ ...text, format: 'duration' }, '3 days'],
  blob: [{ ...text, format: 'byte' }, 'aGk='],
  slashed: [{ ...text, format: 'byte' }, '/+8='],
  blobs: [list({ ...text, format: 'byte' }), ['aGk=', '/+8=']],
  ancient: [{ ...text, format: 'date' }, '0000-01-01'],
  first: [{ ...text, format: 'date-time' }, '0001-01-01T00:00:00Z'],
  last: [{ ...text, format: 'date-time' }, '9999-12-31T23:59:59-01:00'],
  astray: [{ ...text, format: 'date-time' }, '2024-02-29T10:00:00+99:00'],
  ages: [{ ...text, format: 'duration' }, '9999999h'],
  minusZero: [{ type: 'number' }, -0],
  ints: [list(integer), [3, 1, 2]],
  none: [list(integer), []],
  noDoubles: [list({ type: 'number' }), []],
  noWaits: [list({ ...text, format: 'duration' }), []],
  holes: [list({ ...integer, nullable: true }), [1, null]],
  setA: [set(text), ['a', 'b']],
  setB: [set(text), ['b', 'a']],
  keyed: [
    list(keyed),
    [
      [{ k: 'a', v: 1 }, { k: 'b' }],
      [{ k: 'b' }, { k: 'a', v: 1 }],
      [{ k: 'a', v: 2 }, { k: 'c' }],
    ],
  ],
  opens: [
    list(open),
    [
      { n: 1, x: [1] },
      { n: 1, x: [1] },
      { n: 1, x: [2] },
      { n: 1, x: { a: undefined } },
      { n: 1, x: {} },
    ],
  ],
  renamed: [list(open), [{ x: 1 }, { y: 1 }, { x: { a: 1 } }, { x: { b: 1 } }, { n: 1 }]],
  map: [
    { type: 'object', maxProperties: 5, additionalProperties: integer },
    { a: 1, 'b-c': 2, x__dash__y: 3 },
  ],
  pod: [embedded, pod()],
  pods: [
    list(embedded),
    [pod({ labels: {}, finalizers: [] }), pod({ generateName: '' }), pod({ labels: { a: '' } })],
  ],
  'x-y': [integer, 1],
  'a.b/c': [integer, 2],
  u__v: [integer, 3],
  namespace: [integer, 4],
  if: [integer, 5],
};

const lines = (block: string) => block.split('\n').filter(Boolean);

export const holding = lines(String.raw`
type(self.two) == int && type(self.whole) == double && self.whole / 4.0 == self.half
self.two / 4 == 0 && -7 / self.two == -3 && -7 % self.two == -1
self.two > 1.5 && self.half < 1 && 1u < self.two && dyn(self.two) == 2.0
self.defaulted == 7 && self.nested.a == 'x' && !has(self.nested.b)
!has(self.nothing) && !has(self.pruned) && !has(self.absent) && has(self.zero)
type(self.port) == int && type(self.share) == string && self.port != '80' && self.share != 50
type(self.when) == google.protobuf.Timestamp && type(self.wait) == google.protobuf.Duration
type(self.ints) == list && type(self.map) == map && type(null) == null_type && type(int) == type
self.x__dash__y == 1 && self.a__dot__b__slash__c == 2 && self.u__underscores__v == 3
self.__namespace__ == 4 && self.namespace == 4 && self.__if__ == 5
self.map['b-c'] == 2 && self.map.x__dash__y == 3 && 'a' in self.map && !('z' in self.map) && !has(self.map.z)
self.pod.kind == 'Pod' && self.pod.metadata.name == 'p' && !has(self.pod.metadata.generateName)
self.blob == b'hi' && size(self.blob) == 2 && string(self.blob) == 'hi' && self.blob + b'!' > b'hi'
self.setA == self.setB && self.setA == ['b', 'a'] && ['b', 'a'] != self.setA && self.ints != [1, 2, 3]
self.setA + ['b', 'c'] == ['c', 'b', 'a'] && size(['b'] + self.setA) == 3
self.keyed[0] == self.keyed[1] && self.keyed[0] != self.keyed[2]
(self.keyed[0] + self.keyed[2]).map(e, e.k) == ['a', 'b', 'c'] && (self.keyed[0] + self.keyed[2])[0].v == 2
self.opens[0] == self.opens[1] && self.opens[0] != self.opens[2]
dyn(self.holes[1]) == null && size(self.holes) == 2
self.absent == 'x' || true
!(self.absent == 'x' && false)
[0, 1].exists(n, 1 / n == 1) && ![0, 2].all(n, 1 / n == 1)
self.zero == 0 ? true : 1 / self.zero == 1
self.ints.all(n, n > 0) && self.ints.exists_one(n, n > 2) && !self.none.exists(n, true)
self.ints.map(n, n * 2) == [6, 2, 4] && self.ints.map(n, n > 1, -n) == [-3, -2] && self.ints.filter(n, n < 3) == [1, 2]
self.map.all(k, self.map[k] > 0) && self.map.filter(k, k == 'a') == ['a']
self.ints.all(n, self.ints.exists(n, n == 1) && n > 0) && [1].all(self, self == 1) && [1].all(oldSelf, oldSelf == 1)
self.ints.all(i, n, self.ints[i] == n) && self.ints.existsOne(i, n, i == n + 0 && i == 2)
self.map.all(k, v, self.map[k] == v) && self.map.exists(k, v, k == 'a' && v == 1) && self.map.exists_one(k, v, v == 2)
self.ints.transformList(i, n, i + n) == [3, 2, 4] && self.ints.transformList(i, n, i > 0, n) == [1, 2]
self.ints.transformMap(i, n, n * 2) == {0: 6, 1: 2, 2: 4} && self.map.transformMap(k, v, v == 1, v + 1) == {'a': 2}
self.ints.transformMapEntry(i, n, {n: i}) == {3: 0, 1: 1, 2: 2} && self.map.transformMapEntry(k, v, v == 1, {v: k}) == {1: 'a'}
self.?absent.orValue('d') == 'd' && self.?word.hasValue() && self.?word.value() == 'tacocat' && !self.?nothing.hasValue()
self.?nested.b == optional.none() && self.?nested.a == optional.of('x') && has(self.?nested.a) && !has(self.?nested.b)
self.ints[?0] == optional.of(3) && !self.ints[?9].hasValue() && !self.ints[?-1].hasValue() && self.map[?'z'].orValue(9) == 9
self.?absent.or(self.?word).value() == 'tacocat' && self.?word.orValue(self.absent) == 'tacocat'
self.?two.optMap(n, n + 1).value() == 3 && !self.?absent.optMap(w, 1).hasValue()
self.?nested.optFlatMap(n, n.?a).value() == 'x'
!optional.ofNonZeroValue('').hasValue() && !optional.ofNonZeroValue([]).hasValue() && optional.ofNonZeroValue(self.none).hasValue() && optional.ofNonZeroValue(1).hasValue()
[?self.?absent, 'a', ?self.?word] == ['a', 'tacocat'] && {?'a': self.?absent, ?'b': self.?word} == {'b': 'tacocat'}
'tacocat' in [?self.?word] && [[?self.?absent]] == [[]] && [ ?(self.zero == 0 ? self.?word : self.?absent)].size() == 1
self.ints.first() == optional.of(3) && self.ints.last().value() == 2 && !self.none.first().hasValue()
optional.unwrap([self.?absent, self.?word]) == ['tacocat'] && [self.?absent].unwrapOpt() == []
.5 == self.half && 1e3 == 1000.0 && 0x1F == 31 && -9223372036854775808 < 0 && 2u * 3u == 6u
r'a\' == 'a\\' && R"\d" == '\\d' && '''a'b''' == "a'b" && '\x41\101\u0041' == 'AAA' && '?[?' != ',?' // don't
size(b'é') == 2 && b'\xff' != bytes('ÿ') && br'\n' == b'\\n'
size(self.emoji) == 4 && self.emoji.charAt(1) == '😀' && self.emoji.charAt(4) == '' && self.emoji.substring(1, 3) == '😀é'
self.emoji.indexOf('é') == 2 && self.emoji.lastIndexOf('😀') == 3 && self.emoji.indexOf('😀', 2) == 3 && self.emoji.lastIndexOf('😀', 2) == 1
self.word.indexOf('') == 0 && self.word.lastIndexOf('') == 7 && self.word.indexOf('z') == -1 && self.word.indexOf('', 3) == 3
self.word.indexOf('a', 30) == -1
self.word.lastIndexOf('a', 30) == -1
self.word.lastIndexOf('t', 7) == -1
self.word.indexOf('', 7) == 7
'\uffff' < self.emoji.charAt(1) && 'a' < 'b' && false < true
'ÀB'.lowerAscii() == 'Àb' && 'àb'.upperAscii() == 'àB' && '\u0085 a\t'.trim() == 'a' && '\ufeffa'.trim() != 'a'
self.word.replace('a', '$&') == 't$&coc$&t' && self.word.replace('a', '', 1) == 'tcocat' && self.word.replace('a', '', 0) == self.word
'ab'.replace('', '-') == '-a-b-' && 'ab'.replace('', '-', 2) == '-a-b' && ''.replace('', '-') == '-'
self.word.split('a') == ['t', 'coc', 't'] && self.word.split('a', 2) == ['t', 'cocat'] && self.word.split('a', 0) == []
self.emoji.split('').size() == 4 && ''.split(',') == [''] && ''.split('') == [] && 'abc'.split('', 2) == ['a', 'bc']
self.setA.join() == 'ab' && self.setA.join(', ') == 'a, b' && self.word.substring(7) == ''
self.word.contains('coc') && self.word.startsWith('ta') && self.word.endsWith('') && strings.quote('a"\n') == '"a\\"\\n"'
'%s has %d%%'.format([self.word, self.two]) == 'tacocat has 2%' && '%b %o %x %X %x'.format([5, 8, 255, 255, 'hi']) == '101 10 ff FF 6869'
self.word.matches('^t.c') && matches(self.word, '(?i)CAT$') && self.emoji.matches('^a.\\pL.$') && !'a\n'.matches('^a$')
'a1'.matches('^[[:alpha:]]\\d\\z') && self.word.matches(self.word)
'a12b3'.find('[0-9]+') == '12' && self.word.find('z') == '' && 'a12b3'.findAll('[0-9]+') == ['12', '3'] && 'a12b3'.findAll('\\d', 2) == ['1', '2']
'baab'.findAll('a*') == ['', 'aa', ''] && 'aa'.findAll('a', 0) == [] && 'aa'.findAll('a', -1).size() == 2
!self.ints.isSorted() && self.setA.isSorted() && self.none.isSorted() && self.ints.min() == 1 && self.ints.max() == 3
self.ints.sum() == 6 && self.none.sum() == 0 && [0.5, 1.0].sum() == 1.5 && [self.wait, self.wait].sum() == duration('3h')
self.noDoubles.sum() + 0.5 == 0.5
self.noWaits.sum() < duration('1s')
self.ints.indexOf(2) == 2 && [1, 1].lastIndexOf(1) == 1 && self.ints.indexOf(9) == -1
sets.contains(self.ints, [1, 1]) && !sets.contains(self.ints, [4]) && sets.equivalent([1, 1], [1]) && !sets.intersects(self.ints, [])
sets.contains([[1], [2]], [[2]]) && sets.intersects(self.keyed[0], self.keyed[1]) && !sets.intersects(self.keyed[0], self.keyed[2])
int('-12') == -12 && int(-1.9) == -1 && uint(self.two) == 2u && double('1e2') == 100.0 && bool('T') && !bool('0') && string(1u) == '1'
self.when == timestamp('2024-03-01T00:30:15.123456789Z') && self.when - self.day > duration('24h') && int(self.day) == 1709164800
self.day + self.wait == timestamp('2024-02-29T01:30:00Z') && self.days == duration('72h') && timestamp(0) < self.day
self.when.getFullYear() == 2024 && self.when.getMonth() == 2 && self.when.getDate() == 1 && self.when.getDayOfMonth() == 0
self.when.getHours() == 0 && self.when.getDayOfYear() == 60 && self.when.getDayOfWeek() == 5 && self.when.getMilliseconds() == 123
self.when.getHours('-03:30') == 21 && self.when.getMinutes('+05:45') == 15 && self.when.getSeconds('UTC') == 15
self.when.getHours('America/New_York') == 19 && self.when.getDate('America/New_York') == 29
self.wait.getHours() == 1 && self.wait.getMinutes() == 90 && self.wait.getSeconds() == 5400 && duration('1.5s').getMilliseconds() == 1500
string(self.wait) == '5400s' && string(duration('-1.5ms')) == '-0.0015s' && string(self.day) == '2024-02-29T00:00:00Z'
string(self.when) == '2024-02-29T23:30:15.123456789-01:00'
url('https://u@[::1]:80/a b?k=1&k=2#f').getHost() == '[::1]:80' && url('/p?k=1&k=2').getQuery() == {'k': ['1', '2']} && url('/a') == url('/a')
['::1'].all(ip, ip.isCanonical(ip) && ip.startsWith(':') && ip(ip).isLoopback()) && [[1]].all(list, list[0] == 1)
[has(self.two), has(self.absent)].filter(x, x == true).size() == 1 && (has(self.two) ? 1 : 0) + (has(self.absent)?1:0) == 1
ip('::1') == ip('0::1') && ip('1.2.3.4').family() == 4 && type(ip('::')) == net.IP && type(cidr('::/0')) == net.CIDR
cidr('10.0.0.0/8').containsIP('10.1.2.3') && !cidr('10.0.0.0/8').containsIP(ip('::1')) && cidr('10.0.0.0/8') == cidr('10.0.0.1/8').masked()
cidr('10.0.0.0/8').containsCIDR('10.1.0.0/16') && !cidr('10.0.0.0/16').containsCIDR(cidr('10.0.0.0/8'))
quantity('1Gi') == quantity('1024Mi') && quantity('1G').isLessThan(quantity('1Gi')) && quantity('1').compareTo(quantity('999m')) == 1
quantity('1k').add(5).sub(quantity('1')).asInteger() == 1004 && sign(quantity('-1m')) == -1 && !quantity('500m').add(quantity('500m')).isInteger()
semver('1.0.0-rc.1').isLessThan(semver('1.0.0')) && semver('1.0.0+a') == semver('1.0.0+b') && semver('v1.2', true).minor() == 2
size(self.blobs) == 2 && self.blobs[0] == b'hi' && b'hi' in self.blobs && self.blobs.all(b, true) && self.blobs != self.blobs
self.ancient < self.first && self.ancient.getFullYear() == 0 && self.last > self.day && self.ages != self.wait
self.first.getSeconds('America/New_York') == 58 && !optional.ofNonZeroValue(self.first).hasValue()
optional.ofNonZeroValue(double('nan')).hasValue() && optional.ofNonZeroValue(self.none + self.none).hasValue()
self.opens[3] == self.opens[4] && string(self.minusZero) == '0'
self.renamed[0] == self.renamed[1] && self.renamed[2] != self.renamed[3] && self.renamed[4] != self.renamed[0]
self.pods[0] == self.pods[1] && self.pods[0] != self.pods[2] && !has(self.pods[1].metadata.generateName)
[] + self.setA == self.setB
9007199254740991 + self.two <= 9007199254740992.0 && dyn(9007199254740991 + self.two) == 9007199254740992.0
!self.port.?x.hasValue() && [self.port, self.share].isSorted() && [self.port, self.share].max() == 80
self.word.indexOf('', -1) == -1 && self.word.indexOf('', 30) == 30 && self.word.lastIndexOf('', 30) == 30
quantity('700m').asApproximateFloat() > 0.7 && !quantity('1').add(9223372036854775807).sub(5).isInteger()
double('1_0.2_5') == 10.25
!format.dns1123Label().validate(self.word).hasValue() && format.named('uuid').value().validate('x').value().size() == 1 && !format.named('x').hasValue()
`);

/** Each of these gives an error, for which the server refuses the object. */
export const failing = lines(String.raw`
self.absent == ''
self.nothing == ''
self.map['z'] == 0
self.ints[3] == 0
self.ints[self.zero - 1] == 0
self.?absent.value() == ''
1 / self.zero == 0
1 % self.zero == 0
9223372036854775807 + self.two > 0
uint(self.zero) - 1u > 0u
self.share > 1
self.port.startsWith('8')
self.holes[1] + 1 == 1
self.absent == '' || false
[0, 1].all(n, 1 / n == 1)
[0, 1].exists_one(n, 1 / n == 1)
self.ints.transformMapEntry(i, n, {'k': n}).size() == 1
int(self.word) == 0
double(self.word) == 0.0
bool(self.word)
int(self.half * 1e30) == 0
duration(self.word) == self.wait
timestamp(self.word) == self.when
self.when.getHours(self.word) == 0
self.when - timestamp('0001-01-01T00:00:00Z') > self.wait
self.word.charAt(8) == ''
self.word.substring(3, 2) == ''
self.word.indexOf('a', -1) == 0
self.word.matches(self.word + '(')
self.none.min() == 0
size(self.slashed) == 2
has(self.slashed)
self.blobs.all(b, b != b'')
self.blobs.max() == b''
self.astray < self.day
-9223372036854775808 % (self.zero - 1) == 0
url(self.word).getHost() == ''
ip(self.word).family() == 4
cidr('::/0').containsIP(self.word)
quantity(self.word).isInteger()
quantity('1.5').asInteger() == 1
semver(self.word).major() == 0
`);

/** These hold too, but a 1.34 server takes no new CRD that uses CEL's list extension. */
export const holdingFrom135 = lines(String.raw`
self.ints.sort() == [1, 2, 3] && self.ints.sortBy(n, -n) == [3, 2, 1] && self.ints.reverse() == [2, 1, 3] && self.ints.slice(1, 3) == [1, 2]
[1, 2, 1].distinct() == [1, 2] && [[1], [2, 3]].flatten() == [1, 2, 3] && [[[1]]].flatten(2) == [1] && lists.range(3) == [0, 1, 2]
`);
