# The tests start their own servers, and drive the real Redisson.
need_packages redis-server openssl
command -v javac >/dev/null || need_packages default-jdk-headless
command -v mvn >/dev/null || need_packages maven
redisson=${CARGO_TARGET_DIR:-$PWD/target}/redisson
if [ crates/redis/tests/java/pom.xml -nt "$redisson/fetched" ]; then
    rm -rf "$redisson"
    mvn --quiet --batch-mode --file crates/redis/tests/java/pom.xml -DoutputDirectory="$redisson" \
        org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies
    touch "$redisson/fetched"
fi
javac -proc:none -cp "$redisson/*" -d "$redisson" crates/redis/tests/java/Driver.java
