<!-- The real classes that the sink's transforms are compared with. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>lakekit</groupId>
  <artifactId>connect-transforms</artifactId>
  <version>0</version>
  <dependencies>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>connect-transforms</artifactId><version>4.1.1</version></dependency>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>connect-json</artifactId><version>4.1.1</version></dependency>
    <dependency><groupId>org.apache.iceberg</groupId><artifactId>iceberg-kafka-connect-transforms</artifactId><version>1.12.0</version></dependency>
    <dependency><groupId>com.fasterxml.jackson.core</groupId><artifactId>jackson-core</artifactId><version>2.19.0</version></dependency>
    <dependency><groupId>io.debezium</groupId><artifactId>debezium-core</artifactId><version>3.2.4.Final</version></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-nop</artifactId><version>1.7.36</version></dependency>
  </dependencies>
</project>
