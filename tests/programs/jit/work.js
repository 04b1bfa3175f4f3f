// Ordinary JavaScript, with classes, regular expressions, JSON, sorting and promises.
class Word {
  constructor(number) {
    this.text = "w" + ((number * 7919) % 5003);
  }
}

function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function count(size) {
  const counts = new Map();
  for (let i = 0; i < size; i++) {
    const { text } = new Word(i);
    counts.set(text, (counts.get(text) || 0) + 1);
  }
  return [...counts].sort((a, b) => (a[0] < b[0] ? -1 : 1));
}

async function oneRound() {
  const words = JSON.parse(JSON.stringify(await count(20000)));
  return words.map(([text]) => text.replace(/w(\d)/, "$1")).length + fibonacci(25);
}

(async () => {
  for (let i = 0; i < 60; i++) await oneRound();
})();
