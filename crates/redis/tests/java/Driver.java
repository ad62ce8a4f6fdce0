import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.redisson.Redisson;
import org.redisson.api.RBloomFilter;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.ByteArrayCodec;
import org.redisson.client.codec.LongCodec;
import org.redisson.client.codec.StringCodec;
import org.redisson.codec.JsonJacksonCodec;
import org.redisson.config.Config;

/**
 * Drives the real Redisson on the server whose URL is its argument. Each line of input is a command,
 * a filter's name, a codec and the command's arguments, split by tabs. Each gets one line of reply.
 */
public class Driver {
    public static void main(String[] args) throws Exception {
        Config config = new Config();
        config.useSingleServer().setAddress(args[0]).setTimeout(60_000);
        RedissonClient client = Redisson.create(config);
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        try {
            for (String line; (line = input.readLine()) != null; ) {
                String[] words = line.split("\t");
                System.out.println(run(open(client, words[1], words[2]), words));
            }
        } finally {
            client.shutdown();
        }
    }

    static RBloomFilter<Object> open(RedissonClient client, String name, String codec) {
        return switch (codec) {
            case "string" -> client.getBloomFilter(name, StringCodec.INSTANCE);
            case "long" -> client.getBloomFilter(name, LongCodec.INSTANCE);
            case "jackson" -> client.getBloomFilter(name, JsonJacksonCodec.INSTANCE);
            case "bytes" -> client.getBloomFilter(name, ByteArrayCodec.INSTANCE);
            default -> client.getBloomFilter(name);
        };
    }

    static Object key(String codec, String text) {
        return switch (codec) {
            case "kryo5-long", "long" -> (Object) Long.valueOf(text);
            case "kryo5-int" -> Integer.valueOf(text);
            case "bytes" -> text.getBytes(StandardCharsets.UTF_8);
            default -> text;
        };
    }

    static Object run(RBloomFilter<Object> filter, String[] words) throws Exception {
        return switch (words[0]) {
            case "init" -> filter.tryInit(Long.parseLong(words[3]), Double.parseDouble(words[4]));
            case "add", "contains" -> feed(filter, words);
            case "count" -> filter.count();
            case "settings" -> filter.getExpectedInsertions() + " " + filter.getFalseProbability();
            case "expire" -> filter.expire(Duration.ofSeconds(Long.parseLong(words[3])));
            default -> throw new IllegalArgumentException(words[0]);
        };
    }

    /** Sends the lines of a file, so many a call, and counts those that were new or present. */
    static long feed(RBloomFilter<Object> filter, String[] words) throws Exception {
        boolean adds = words[0].equals("add");
        int perCall = Integer.parseInt(words[4]);
        long total = 0;
        List<Object> keys = new ArrayList<>();
        try (BufferedReader lines = Files.newBufferedReader(Path.of(words[3]))) {
            for (String line; (line = lines.readLine()) != null; ) {
                keys.add(key(words[2], line));
                if (keys.size() == perCall) {
                    total += send(filter, adds, keys);
                    keys.clear();
                }
            }
        }
        return keys.isEmpty() ? total : total + send(filter, adds, keys);
    }

    static long send(RBloomFilter<Object> filter, boolean adds, List<Object> keys) {
        if (keys.size() == 1) {
            return (adds ? filter.add(keys.get(0)) : filter.contains(keys.get(0))) ? 1 : 0;
        }
        return adds ? filter.add(keys) : filter.contains(keys);
    }
}
